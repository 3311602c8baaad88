#pragma once

#include <boule/crystal/furnace/solver/field_problem.hpp>

#include <algorithm>

namespace boule::inline BOULE_ARCH::furnace {

/// How the Jacobian is eased on the way to the solution, which itself does not depend on this.
struct easing {
    double inertia = 0;  ///< The inverse of the flow's step in pseudo-time, in 1/s.
    double drag_k_m = 0; ///< A step leaves the front off the melting point by this much for each metre that it moves.
};

/// The size of a proposed step. 1 is a change as large as the flow, or as a fifth of the front's radius.
struct step_size {
    double flow = 0;
    double front = 0;
    double share = 1;        ///< Of the step, that will be taken.
    bool turns_back = false; ///< Against the last step.
};

/// Pseudo-transient continuation. The flow starts from rest and the front from flat, both in short steps, which
/// lengthen as they settle until the iteration is Newton's. Following the transient picks a steady state that a melt
/// would reach, where there are several.
class step_control {
public:
    explicit step_control(const field_problem& problem)
        : turnover_s_(problem.flow ? problem.flow->turnover_s : 1), has_front_(problem.front.has_value()),
          inertia_(problem.flow ? 1 : 0), drag_k_m_(has_front_ ? 1e5 : 0) {}

    [[nodiscard]] easing eased() const { return {inertia_ / turnover_s_, drag_k_m_}; }
    [[nodiscard]] bool exact() const { return inertia_ == 0 && drag_k_m_ == 0; }

    /// Whether to take the step. Either way the next one is sized, aiming at changes of 0.5.
    [[nodiscard]] bool accept(const step_size& step) {
        if (step.flow * step.share > 1.5) {
            inertia_ = std::max(4 * inertia_, 0.05);
            drag_k_m_ = has_front_ ? std::max(2 * drag_k_m_, 200.0) : 0;
            return false;
        }
        // Where a steady state has just ceased to exist, Newton's method swings about its ghost. Time carries past it.
        const bool swings = step.turns_back && inertia_ < 0.3 && step.flow > std::max(1e-3, 0.3 * last_flow_);
        swings_ += swings ? 1 : 0;
        last_flow_ = step.flow;
        inertia_ = swings && swings_ > 1
                       ? std::max(4 * inertia_, 0.1)
                       : inertia_ * std::clamp(2 * step.flow * step.share, swings_ > 1 ? 0.6 : 0.05, 2.0);
        inertia_ = inertia_ < 0.01 ? 0 : inertia_;
        drag_k_m_ *= std::clamp(std::max(2 * step.front, step.flow / 2), 0.1, 3.0);
        drag_k_m_ = drag_k_m_ < 20 ? 0 : drag_k_m_;
        return true;
    }

private:
    double turnover_s_;
    bool has_front_;
    double inertia_; ///< In steps for each turnover.
    double drag_k_m_;
    double last_flow_ = infinity;
    int swings_ = 0;
};

} // namespace boule::inline BOULE_ARCH::furnace
