#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The output that advice aims at, as a table against a position such as a crystal's length. It is linear between its
/// rows and constant before the first. Advice ends at the last.
struct target_profile {
    std::vector<double> positions{}; ///< Strictly ascending, in the unit of the position channel.
    std::vector<double> values{};    ///< In the output's unit.
    /// True: positions count from where the first advice of a lot is given. False: they are the channel's readings.
    bool is_relative = true;

    /// Throws invalid_option unless there are at least 2 rows of finite numbers, with ascending positions.
    void validate() const {
        require(positions.size() >= 2 && values.size() == positions.size(), "the target has ", positions.size(),
                " positions and ", values.size(), " values; expected the same number of each, at least 2");
        for (std::size_t i = 0; i < positions.size(); ++i) {
            require(std::isfinite(positions[i]) && std::isfinite(values[i]), "row ", i + 1, " of the target is ",
                    values[i], " at ", positions[i], "; both must be finite");
            require(i == 0 || positions[i] > positions[i - 1], "row ", i + 1, " of the target has the position ",
                    positions[i], "; it must be above that of the row before");
        }
    }
};

} // namespace boule::inline BOULE_ARCH
