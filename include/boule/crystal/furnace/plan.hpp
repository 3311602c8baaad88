#pragma once

#include <boule/core/error.hpp>
#include <boule/core/random.hpp>
#include <boule/crystal/furnace/parameters.hpp>
#include <boule/crystal/furnace/sampling.hpp>
#include <boule/crystal/materials.hpp>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace {

/// Part `index` of `count`. The parts may be counted from 0 or from 1.
struct shard {
    std::size_t index = 0;
    std::size_t count = 1;

    [[nodiscard]] bool holds(std::size_t number) const { return number % count == index % count; }

    /// Reads "3/8". Throws invalid_option.
    [[nodiscard]] static shard parse(std::string_view text) {
        const auto read = [](std::string_view digits, std::size_t& value) {
            const auto [end, problem] =
                std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), value);
            return problem == std::errc{} && end == std::to_address(digits.end());
        };
        const std::size_t slash = text.find('/');
        shard part;
        require(slash != std::string_view::npos && read(text.substr(0, slash), part.index) &&
                    read(text.substr(slash + 1), part.count) && part.count > 0 && part.index <= part.count,
                "shard is ", text, "; it must be i/n, with i from 1 to n or from 0 to n - 1");
        return part;
    }
};

/// The cases of a campaign, numbered from 1: given ones, or a space-filling design. In a design, a case that does not
/// grow is replaced by the point of the same number from another design. So a case depends on the seed and its number
/// alone, and a campaign can be split, resumed and lengthened. For one thread at a time.
class case_plan {
public:
    static constexpr std::size_t most_attempts = 20;

    explicit case_plan(std::vector<parameters> given) : size_(given.size()), attempts_{std::move(given)} {}

    case_plan(std::size_t cases, const parameter_ranges& ranges, const crystal_material& material, std::uint64_t seed)
        : size_(cases), attempts_(most_attempts) {
        for (std::size_t attempt = 0; attempt < most_attempts; ++attempt) {
            sequences_.emplace_back(ranges, material, derive_seed(seed, attempt));
        }
        static_cast<void>(at(cases, 0));
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool sampled() const { return !sequences_.empty(); }

    /// The share of the first design's points that conflicts in their geometry ruled out.
    [[nodiscard]] double rejected_share() const {
        return sampled() ? static_cast<double>(sequences_[0].rejected()) / static_cast<double>(sequences_[0].drawn())
                         : 0;
    }

    /// Nothing once the attempts are used up.
    [[nodiscard]] std::optional<parameters> at(std::size_t number, std::size_t attempt) {
        require(number >= 1 && number <= size_, "the case is ", number, "; it must be from 1 to ", size_);
        if (attempt >= attempts_.size()) {
            return std::nullopt;
        }
        while (attempts_[attempt].size() < number) {
            attempts_[attempt].push_back(sequences_[attempt].next());
        }
        return attempts_[attempt][number - 1];
    }

private:
    std::size_t size_;
    std::vector<std::vector<parameters>> attempts_;
    std::vector<case_sequence> sequences_;
};

} // namespace boule::inline BOULE_ARCH::furnace
