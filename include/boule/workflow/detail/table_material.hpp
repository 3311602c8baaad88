#pragma once

#include <boule/table/labels.hpp>
#include <boule/table/process_knowledge.hpp>
#include <boule/table/table.hpp>
#include <boule/text/utf8.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH::detail {

/// The material that `stated` names or, if that is empty, that all of `rows` have; empty if it is unknown or "none".
[[nodiscard]] inline std::string find_table_material(const table& rows, const std::string& stated,
                                                     const process_knowledge& process) {
    const std::vector<std::string> choices = process.list_materials();
    const column* labels = rows.rows() > 0 ? rows.find(material_column_name) : nullptr;
    const bool is_uniform = labels != nullptr && std::ranges::max(group_numbers(*labels)) == 0;
    const std::string name = fold_case(stated.empty() && is_uniform ? labels->text(0) : stated);
    require(stated.empty() || name == "none" || std::ranges::contains(choices, name), "material is ", stated,
            "; it must be one of ", choices.empty() ? "none" : join(choices));
    return std::ranges::contains(choices, name) ? name : "";
}

} // namespace boule::inline BOULE_ARCH::detail
