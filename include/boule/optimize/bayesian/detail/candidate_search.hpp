#pragma once

#include <boule/core/matrix.hpp>
#include <boule/core/random.hpp>
#include <boule/core/search_space.hpp>
#include <boule/optimize/search_ledger.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// Maximises an acquisition function over the points that a ledger does not know: random points and the neighbours of
/// the best trials first, then ever smaller steps from the best candidates. Each candidate is scored as the settings
/// that it decodes to, so rounding cannot turn a promising point into a repeat.
template <class = void>
class candidate_search {
public:
    using scorer = std::function<std::vector<double>(const matrix&)>;

    candidate_search(const search_ledger& ledger, scorer score, random_engine& random)
        : ledger_(&ledger), score_(std::move(score)), random_(&random) {
        for (const axis& next : ledger.space().axes()) {
            conditional_ = conditional_ || !next.parent.empty();
        }
    }

    /// Empty if every candidate was known.
    [[nodiscard]] std::vector<double> best(std::size_t candidates) {
        const std::size_t axes = ledger_->space().size();
        const std::size_t batch = std::max<std::size_t>(candidates / (rounds + 4), 1);
        const std::vector<search_ledger::entry> trials = ledger_->best(4);
        std::vector<std::vector<double>> points;
        for (std::size_t i = 0; i < 2 * batch; ++i) {
            std::vector<double>& anywhere = points.emplace_back(axes);
            std::ranges::generate(anywhere, [this] { return random_->uniform(); });
            points.push_back(neighbour(trials[i % trials.size()].point, i % 3 == 0 ? 0.03 : 0.2));
        }
        consider(std::move(points));
        for (std::size_t round = 0; round < rounds && !leaders_.empty(); ++round) {
            const std::size_t parents = std::min(round < rounds / 2 ? kept : 1, leaders_.size());
            const double step = 0.25 * std::pow(0.65, static_cast<double>(round));
            points = {};
            for (std::size_t i = 0; i < batch; ++i) {
                points.push_back(neighbour(leaders_[i % parents].point, step));
            }
            consider(std::move(points));
        }
        return leaders_.empty() ? std::vector<double>{} : leaders_.front().point;
    }

private:
    static constexpr std::size_t rounds = 8;
    static constexpr std::size_t kept = 3;

    /// Moves about three coordinates. A discrete one needs a long step to change at all.
    [[nodiscard]] std::vector<double> neighbour(std::vector<double> point, double step) const {
        for (std::size_t moves = 1 + random_->below(std::min<std::size_t>(point.size(), 5)); moves > 0; --moves) {
            const std::size_t j = random_->below(point.size());
            const axis& along = ledger_->space().axes()[j];
            const double reach = along.whole ? std::max(step, 1 / (along.high - along.low + 1)) : step;
            point[j] =
                along.categorical() ? random_->uniform() : std::clamp(point[j] + (reach * random_->normal()), 0.0, 1.0);
        }
        return point;
    }

    void snap(std::vector<double>& point) const {
        const search_space& space = ledger_->space();
        if (conditional_) {
            point = space.encode(space.decode(point));
            return;
        }
        for (std::size_t j = 0; j < point.size(); ++j) {
            if (const axis& along = space.axes()[j]; along.whole || along.categorical() || along.low == along.high) {
                point[j] = along.encode(along.decode(point[j]));
            }
        }
    }

    void consider(std::vector<std::vector<double>> points) {
        matrix fresh;
        for (std::vector<double>& point : points) {
            snap(point);
            if (!ledger_->knows(point)) {
                fresh.append_row(point);
            }
        }
        const std::vector<double> scores = fresh.rows() > 0 ? score_(fresh) : std::vector<double>{};
        for (std::size_t i = 0; i < scores.size(); ++i) {
            // The margin keeps rounding, which differs between units of measurement, from deciding a tie.
            const auto at =
                std::ranges::find_if(leaders_, [&](const auto& old) { return old.value < scores[i] - 1e-7; });
            if (!std::isnan(scores[i]) && (at != leaders_.end() || leaders_.size() < kept)) {
                leaders_.insert(at, {{fresh.row(i).begin(), fresh.row(i).end()}, scores[i]});
                leaders_.resize(std::min(leaders_.size(), kept));
            }
        }
    }

    const search_ledger* ledger_;
    scorer score_;
    random_engine* random_;
    bool conditional_ = false;
    std::vector<search_ledger::entry> leaders_;
};

} // namespace boule::inline BOULE_ARCH::detail
