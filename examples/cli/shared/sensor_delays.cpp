// The tool's one copy of the delay estimators.

#include "sensor.hpp"

#include <boule/sensing/delays/joint.hpp>
#include <boule/sensing/delays/mean_impact.hpp>

#include <string>
#include <vector>

namespace boule::cli {

std::vector<delay_estimate> estimate_delays(const invocation& call, const even_log& log, const fit_context& context,
                                            const settings& changes) {
    settings all = changes;
    if (call.has("--max-lag")) {
        all.set({"max_lag", call.count("--max-lag", at_least(1))});
    }
    const std::string method = call.text("--method");
    if (method == "miv") {
        return mean_impact_delays(with_fields(mean_impact_options{}, all)).estimate(log, context);
    }
    require(method == "joint", "--method is ", method, "; it must be joint or miv");
    return joint_delays(with_fields(joint_delay_options{}, all)).estimate(log, context);
}

} // namespace boule::cli
