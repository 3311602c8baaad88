#pragma once

#include <boule/stats/mmd.hpp>
#include <boule/text/text_rows.hpp>
#include <boule/workflow/task.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The shift from one source to one target, over the inputs that they share.
struct table_shift {
    std::string source{};
    std::string target{};
    std::vector<variable> features{};
    domain_shift measured{};

    [[nodiscard]] text_rows rows() const {
        text_rows lines{{"input", "source mean", "source variance", "target mean", "target variance", "MMD", "p"}};
        const auto variance = [](const scale& of) { return rounded_text(of.spread * of.spread); };
        for (std::size_t j = 0; j < features.size(); ++j) {
            const feature_shift& next = measured.features[j];
            lines.push_back({features[j].title(), rounded_text(next.source.centre), variance(next.source),
                             rounded_text(next.target.centre), variance(next.target), rounded_text(next.mmd, 3),
                             rounded_text(next.p_value, 2)});
        }
        lines.push_back({"all together", "", "", "", "", rounded_text(measured.total.mmd, 3),
                         rounded_text(measured.total.p_value, 2)});
        return lines;
    }

    [[nodiscard]] state record() const {
        std::vector<state> saved;
        for (std::size_t j = 0; j < features.size(); ++j) {
            const feature_shift& next = measured.features[j];
            state& feature = saved.emplace_back();
            feature.set("name", features[j].name)
                .set("unit", features[j].unit)
                .set("mmd", next.mmd)
                .set("p_value", next.p_value);
            feature.set("source_mean", next.source.centre)
                .set("source_variance", next.source.spread * next.source.spread);
            feature.set("target_mean", next.target.centre)
                .set("target_variance", next.target.spread * next.target.spread);
        }
        state all;
        all.set("source", source)
            .set("target", target)
            .set("total", measured.total.mmd)
            .set("p_value", measured.total.p_value);
        return all.set("features", saved);
    }
};

/// From each source to each target. A pair with fewer than two rows on a side throws invalid_data.
[[nodiscard]] inline std::vector<table_shift> measure_shift(const task& work, const shift_options& options = {},
                                                            const fit_context& context = {}) {
    std::vector<table_shift> shifts;
    for (const domain_rows& source : work.sources()) {
        for (const domain_rows& target : work.targets()) {
            const std::vector<std::string> shared = shared_inputs(target, source);
            std::vector<variable> features = work.columns().inputs;
            std::erase_if(features, [&](const variable& input) { return std::ranges::count(shared, input.name) == 0; });
            const auto select_inputs = [&](const domain_rows& rows) {
                return detail::select_named_inputs(
                    {.inputs = rows.inputs, .names = rows.input_names, .schema = rows.schema}, shared);
            };
            shifts.push_back({source.name, target.name, features,
                              measure_shift(select_inputs(source), select_inputs(target), options, context)});
        }
    }
    return shifts;
}

} // namespace boule::inline BOULE_ARCH
