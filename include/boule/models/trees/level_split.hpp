#pragma once

#include <boule/core/state.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A set of the values of a categorical input, held as keys: 0 for a missing value, and 1 + index for a level.
class level_set {
public:
    static constexpr std::uint32_t missing_key = 0;
    static constexpr std::uint32_t max_key = 1U << 31U;

    /// A fraction is truncated. A negative or too large `value` gives a key that is in no set.
    [[nodiscard]] static std::uint32_t to_key(double value) {
        if (value >= 0 && value < max_key) {
            return 1 + static_cast<std::uint32_t>(value);
        }
        return std::isnan(value) ? missing_key : UINT32_MAX;
    }

    /// Keys must be appended in ascending order, and be at most max_key.
    void append(std::uint32_t key) {
        if (key < mask_bits) {
            mask_ |= std::uint64_t{1} << key;
        } else {
            large_keys_.push_back(key);
        }
    }

    [[nodiscard]] bool contains(std::uint32_t key) const {
        return key < mask_bits ? ((mask_ >> key) & 1U) != 0
                               : std::binary_search(large_keys_.begin(), large_keys_.end(), key);
    }

    /// The keys, in ascending order.
    [[nodiscard]] std::vector<std::uint32_t> get_keys() const {
        std::vector<std::uint32_t> keys;
        for (std::uint32_t key = 0; key < mask_bits; ++key) {
            if (contains(key)) {
                keys.push_back(key);
            }
        }
        keys.insert(keys.end(), large_keys_.begin(), large_keys_.end());
        return keys;
    }

private:
    static constexpr std::uint32_t mask_bits = 64;

    std::uint64_t mask_ = 0;
    std::vector<std::uint32_t> large_keys_;
};

/// The test of a branch on a categorical input.
struct level_split {
    level_set left{};
    level_set right{};
    /// A value in neither set gets the mean of the two children's predictions, with this weight on the right one.
    double right_share = 0;

    /// The weight of the right child for `value`, from 0 to 1.
    [[nodiscard]] double get_right_weight(double value) const {
        const std::uint32_t key = level_set::to_key(value);
        if (right.contains(key)) {
            return 1;
        }
        return left.contains(key) ? 0 : right_share;
    }
};

namespace detail {

/// `keys` holds each split's left keys and then its right keys; `key_counts` has the size of each of those sets.
template <class = void>
[[nodiscard]] state save_level_splits(std::span<const level_split> splits) {
    std::vector<double> right_shares;
    std::vector<std::size_t> key_counts;
    std::vector<std::uint32_t> keys;
    for (const level_split& split : splits) {
        right_shares.push_back(split.right_share);
        for (const std::vector<std::uint32_t>& side : {split.left.get_keys(), split.right.get_keys()}) {
            key_counts.push_back(side.size());
            keys.insert(keys.end(), side.begin(), side.end());
        }
    }
    return state().set("right_shares", right_shares).set("key_counts", key_counts).set("keys", keys);
}

template <class = void>
[[nodiscard]] std::vector<level_split> load_level_splits(const state_reader& in) {
    const std::vector<double> right_shares = in["right_shares"].numbers();
    const std::vector<std::size_t> keys = in["keys"].counts(level_set::max_key);
    const std::vector<std::size_t> key_counts = in["key_counts"].counts(keys.size());
    in.check(key_counts.size() == 2 * right_shares.size(), "key_counts has ", key_counts.size(), " numbers; expected ",
             2 * right_shares.size());
    std::size_t end = 0;
    const auto read_set = [&](std::size_t key_count) {
        const std::size_t first = end;
        end += key_count;
        in.check(end <= keys.size(), "key_counts adds up to more than the ", keys.size(), " keys");
        level_set result;
        for (std::size_t k = first; k < end; ++k) {
            in.check(k == first || keys[k] > keys[k - 1], "key ", k, " is not in ascending order");
            result.append(static_cast<std::uint32_t>(keys[k]));
        }
        return result;
    };
    std::vector<level_split> splits;
    for (std::size_t i = 0; i < right_shares.size(); ++i) {
        in.check(right_shares[i] >= 0 && right_shares[i] <= 1, "a right share is ", right_shares[i],
                 "; expected 0 to 1");
        splits.push_back({read_set(key_counts[2 * i]), read_set(key_counts[(2 * i) + 1]), right_shares[i]});
    }
    return splits;
}

} // namespace detail

} // namespace boule::inline BOULE_ARCH
