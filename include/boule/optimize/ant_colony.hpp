#pragma once

#include <boule/core/concepts.hpp>
#include <boule/core/options.hpp>
#include <boule/core/random.hpp>
#include <boule/optimize/latin_hypercube.hpp>
#include <boule/optimize/search_ledger.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A search takes  archive + iterations ants  trials.
struct ant_colony_options {
    std::size_t iterations = 200;
    std::size_t ants = 2;      ///< Trials in each iteration.
    std::size_t archive = 15;  ///< The best trials kept as the pheromone. Raise it for many axes or many minima.
    double locality = 0.2;     ///< q: the share of the archive that guides most ants. Smaller is greedier.
    double evaporation = 0.85; ///< xi: an ant's scatter, relative to the archive's. Smaller converges sooner.

    void fields(auto& field) {
        field("iterations", iterations, at_least(0).at_most(1e8));
        field("ants", ants, at_least(1).at_most(1e6));
        field("archive", archive, at_least(2).at_most(1e6));
        field("locality", locality, above(0));
        field("evaporation", evaporation, above(0));
    }
};

/// Ant colony optimisation for continuous domains (ACO-R; Socha and Dorigo, 2008), extended to mixed ones.
class ant_colony {
public:
    class search {
    public:
        search(search_space space, ant_colony_options options, std::uint64_t seed)
            : options_(options), random_(seed), design_(latin_hypercube{}(options.archive, space.size(), random_)),
              ledger_(std::move(space), options.archive + (options.iterations * options.ants), derive_seed(seed, 1)) {}

        [[nodiscard]] std::size_t budget() const { return ledger_.budget(); }

        template <class = void>
        [[nodiscard]] std::optional<settings> ask() {
            if (ledger_.spent()) {
                return std::nullopt;
            }
            const std::size_t turn = ledger_.asked();
            std::optional<settings> next;
            if (turn < design_.rows()) {
                next = ledger_.claim(design_.row(turn));
            } else if ((turn - design_.rows()) % options_.ants == 0) {
                archive_ = ledger_.best(options_.archive);
            }
            // An ant that lands on a known point walks again, further each time.
            for (int retry = 0; !next && archive_.size() >= 2 && retry < 8; ++retry) {
                next = ledger_.claim(walk(retry == 0 ? 1e-9 : std::ldexp(0.01, retry - 1)));
            }
            return next ? next : ledger_.claim_any();
        }

        template <class = void>
        void tell(const settings& point, double value) {
            ledger_.record(point, value);
        }

    private:
        /// Rank r is drawn with weight exp(-r^2 / (2 q^2 k^2)).
        [[nodiscard]] const std::vector<double>& guide() {
            const auto size = static_cast<double>(archive_.size());
            const auto weight = [&](std::size_t rank) {
                return std::exp(-std::pow(static_cast<double>(rank) / (options_.locality * size), 2) / 2);
            };
            double total = 0;
            for (std::size_t rank = 0; rank < archive_.size(); ++rank) {
                total += weight(rank);
            }
            std::size_t rank = 0;
            for (double left = total * random_.uniform(); rank + 1 < archive_.size() && left >= weight(rank); ++rank) {
                left -= weight(rank);
            }
            return archive_[rank].point;
        }

        /// On an ordered axis, scatters around the guide by its mean distance to the archive. On a categorical one,
        /// follows a guide of its own, or now and then tries any choice.
        [[nodiscard]] std::vector<double> walk(double least_scatter) {
            std::vector<double> point = guide();
            const auto others = static_cast<double>(archive_.size() - 1);
            for (std::size_t j = 0; j < point.size(); ++j) {
                if (ledger_.space().axes()[j].categorical()) {
                    point[j] = random_.uniform() < std::max(0.1, least_scatter) ? random_.uniform() : guide()[j];
                    continue;
                }
                double distance = 0;
                for (const search_ledger::entry& other : archive_) {
                    distance += std::abs(other.point[j] - point[j]) / others;
                }
                // An archive that agrees exactly has rounded to one whole number, or has not met a conditional axis.
                const double scatter = distance > 0 ? options_.evaporation * distance : 0.1;
                point[j] = reflected(point[j] + (std::max(scatter, least_scatter) * random_.normal()));
            }
            return point;
        }

        ant_colony_options options_;
        random_engine random_;
        matrix design_;
        search_ledger ledger_;
        std::vector<search_ledger::entry> archive_;
    };

    explicit ant_colony(ant_colony_options options = {}) : options_(validated(options)) {}

    [[nodiscard]] search start(search_space space, std::uint64_t seed) const {
        return {std::move(space), options_, seed};
    }

private:
    ant_colony_options options_;
};

} // namespace boule::inline BOULE_ARCH
