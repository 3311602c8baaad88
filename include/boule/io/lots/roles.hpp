#pragma once

#include <boule/core/error.hpp>
#include <boule/sensing/signal/lot.hpp>
#include <boule/table/labels.hpp>
#include <boule/table/table.hpp>
#include <boule/text/strings.hpp>
#include <boule/text/unit_names.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Which column of a log is which, as far as its name tells.

namespace boule::inline BOULE_ARCH {

/// The name's words in lower case, with a space before and after each: "PullSpeed_2" gives " pull speed 2 ".
[[nodiscard]] inline std::string spaced_words(std::string_view name) {
    return concat(" ", join(detail::words_of(split_unit(name).name), " "), " ");
}

/// Whether the name holds one of the comma-separated words or phrases.
[[nodiscard]] inline bool contains_keyword(std::string_view name, std::string_view phrases) {
    const std::string words = spaced_words(name);
    return std::ranges::any_of(split_list(phrases), [&](const std::string& phrase) {
        return words.find(concat(" ", phrase, " ")) != std::string::npos;
    });
}

/// How to know a role's column. Each list is comma-separated.
struct column_role {
    std::string_view names;    ///< Whole names, the likeliest first.
    std::string_view words{};  ///< Failing those, the one name that holds any of these ...
    std::string_view unless{}; ///< ... and none of these.

    /// The best of the candidates, or empty.
    [[nodiscard]] std::string among(const std::vector<std::string>& candidates) const {
        for (const std::string& whole : split_list(names)) {
            const auto at = std::ranges::find(candidates, concat(" ", whole, " "), spaced_words);
            if (at != candidates.end()) {
                return *at;
            }
        }
        std::vector<std::string> fitting = candidates;
        std::erase_if(fitting, [&](const std::string& name) {
            return !contains_keyword(name, words) || contains_keyword(name, unless);
        });
        return fitting.size() == 1 ? fitting.front() : std::string();
    }
};

namespace roles {

inline constexpr column_role lot{"lot,lot id,lot no,lot number,batch,batch id,batch no,batch number,run,run id,"
                                 "run no,run number,sheet,ingot,ingot id"};
inline constexpr column_role weight{"weight,crystal weight,mass increment,crystal mass,mass,melt weight",
                                    "weight,mass,gewicht,load cell,dm,dw,重量", "flow,set,sp,setpoint,target"};
inline constexpr column_role length{"length,crystal length,tail length,position,pull position",
                                    "length,len,position,pos,travel,länge,长度",
                                    "crucible,valve,set,sp,setpoint,target"};
inline constexpr column_role speed{"pull speed,pulling speed,pull rate,speed",
                                   "speed,pull,pulling,velocity,geschwindigkeit,拉速",
                                   "crucible,rotation,position,length,set,sp,setpoint,target"};

} // namespace roles

/// Whether a weight column is the crystal's or the melt's running weight, or what was gained since the last row.
/// The name decides where it can. Otherwise a running weight is known by moving almost only one way.
[[nodiscard]] inline channel_kind weight_kind_of(const column& weight) {
    if (contains_keyword(weight.name, "increment,inc,incr,difference,diff,delta,change,gain,rate,step,dm,dw,d")) {
        return channel_kind::increment;
    }
    std::vector<double> known = weight.values;
    std::erase_if(known, [](double value) { return std::isnan(value); });
    const std::size_t stride = (known.size() / 100) + 1;
    double net = 0;
    double travelled = 0;
    double sum = 0;
    double distance = 0;
    for (std::size_t i = stride; i < known.size(); i += stride) {
        // Directions count as well as distances, so that one tare does not outweigh the rest.
        net += static_cast<int>(known[i] > known[i - stride]) - static_cast<int>(known[i] < known[i - stride]);
        travelled += known[i] != known[i - stride] ? 1 : 0;
        sum += known[i] - known[i - stride];
        distance += std::abs(known[i] - known[i - stride]);
    }
    return std::abs(net) >= 0.8 * travelled || std::abs(sum) >= 0.8 * distance ? channel_kind::total
                                                                               : channel_kind::increment;
}

} // namespace boule::inline BOULE_ARCH
