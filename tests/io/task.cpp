#include "io/scratch_directory.hpp"
#include "support/promises.hpp"

#include <boule/io/table.hpp>
#include <boule/io/task.hpp>
#include <boule/table/row_filter.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace boule::test::task_tests {

using numbers = std::vector<double>;
using words = std::vector<std::string>;

column texts(std::string name, words cells) {
    return {.name = std::move(name), .kind = column_kind::text, .texts = std::move(cells)};
}

table runs() {
    table rows{.source_name = "runs.csv"};
    rows.add({.name = "n", .values = {1, 2, 3, 4, 5, 6}});
    rows.add({.name = "Run No.", .values = {7, 7, 9, 9, 4, 4}});
    rows.add({.name = "Time", .unit = "s", .values = {0, 5, 0, 5, 0, 5}});
    rows.add(texts("material", {"Si", "Si", "Si", "Si", "ge", "ge"}));
    rows.add({.name = "x10", .unit = "mm/h", .values = {1, 4, 2, 8, 5, 7}});
    rows.add({.name = "X2", .values = {0.1, missing, 0.3, 0.2, 0.5, 0.4}});
    rows.add({.name = "anneal time", .values = {3, 1, 4, 1, 5, 9}});
    rows.add({.name = "Reynolds number", .values = {300, 100, 400, 100, 500, 900}});
    rows.add({.name = "v_over_g", .values = {6, 5, 4, 3, 2, 1}});
    rows.add({.name = "y", .values = {10, 20, missing, 40, 50, 60}});
    return rows;
}

task task_of(const table& target, const std::vector<table>& sources = {}, column_roles roles = {}) {
    roles.outputs = {"Y"};
    return {std::vector{target}, sources, roles};
}

TEST_CASE("default inputs leave out what names a row, and do not depend on the order of columns") {
    table rows = runs();
    const words expected{"anneal time", "material", "Reynolds number", "X2", "x10"};
    CHECK(names_of(task_of(rows).columns().inputs) == expected);
    CHECK(task_of(rows).columns().skipped.size() == 4);
    std::ranges::reverse(rows.columns);
    CHECK(names_of(task_of(rows).columns().inputs) == expected);
    CHECK(names_of(task_of(rows, {}, {.exclude = {"x2", "x10"}}).columns().inputs) ==
          words{"anneal time", "material", "Reynolds number"});
    CHECK(names_of(task_of(rows, {}, {.inputs = {"x10", "time"}}).columns().inputs) == words{"x10", "Time"});
    CHECK_THROWS_AS(task_of(rows, {}, {.inputs = {"y"}}), invalid_option);
    CHECK_THROWS_AS(task_of(rows, {}, {.exclude = {"typo"}}), invalid_data);
}

TEST_CASE("a sweep in steps of one is not taken for row numbers") {
    table rows;
    rows.add({.name = "x", .values = {0, 1, 2, 3, 4}}).add({.name = "y", .values = {1, 3, 2, 5, 4}});
    CHECK(names_of(task_of(rows).columns().inputs) == words{"x"});
    rows.add({.name = "heat", .values = {20, 21, 22, 23, 24}});
    CHECK(names_of(task_of(rows).columns().inputs) == words{"heat"});
}

TEST_CASE("rows without an output are counted and left out, and runs are grouped unasked") {
    const task work = task_of(runs());
    CHECK(work.target(0, 0).outputs == numbers{10, 20, 40, 50, 60});
    CHECK(work.target(0, 0).groups == std::vector{0, 0, 1, 2, 2});
    CHECK(join(work.notes()).find("1 row without y") != std::string::npos);
    CHECK(task_of(runs(), {}, {.group = "none"}).target(0, 0).groups.empty());
    CHECK(task_of(runs(), {}, {.group = "material"}).target(0, 0).groups == std::vector{0, 0, 0, 1, 1});
    CHECK_THROWS_AS(task_of(runs(), {}, {.group = "typo"}), invalid_data);
}

TEST_CASE("which labels make groups") {
    const auto groups_by = [](column labels) { return find_run_label(table().add(std::move(labels))) != nullptr; };
    CHECK(groups_by(texts("who", {"K-1", "K-1", "K-2", "K-2", "K-3", "K-3"})));
    table blocks = table().add(texts("who", {"a", "a", "b", "b", "c", "c"}));
    CHECK(find_run_label(blocks) == nullptr); // a setting
    CHECK(find_run_label(blocks.add({.name = "time", .values = {0, 5, 0, 5, 0, 5}})) != nullptr);
    CHECK(groups_by(texts("batch_id", {"a", "b", "a", "c", "b", "c"})));
    CHECK(groups_by(texts("lot", {"a", "", "", "b", "", ""})));
    CHECK_FALSE(groups_by(texts("who", {"a", "b", "a", "c", "b", "c"})));
    CHECK_FALSE(groups_by(texts("run", {"a", "b", "c", "d", "e", "f"})));
    CHECK_FALSE(groups_by(texts("remarks", {"", "crack", "", "", "twin", ""})));
    CHECK_FALSE(groups_by(texts("material", {"si", "si", "ge", "ge", "gaas", "gaas"})));
    CHECK_FALSE(groups_by({.name = "power", .values = {1, 1, 2, 2, 3, 3}}));
}

TEST_CASE("conditions select rows") {
    const auto kept = [](const words& conditions) { return rows_where(runs(), conditions).numbers("n"); };
    CHECK(kept({"Material = GE"}) == numbers{5, 6});
    CHECK(kept({"run no.=7.0,4"}) == numbers{1, 2, 5, 6});
    CHECK(kept({"material!=ge", "x10>=4"}) == numbers{2, 4});
    CHECK(kept({"x2<0.3"}) == numbers{1, 4});
    CHECK(message_of<error>([&] { return kept({"material=gaas"}); }).ends_with("holds Si, ge"));
    CHECK_THROWS_AS(kept({"material"}), invalid_option);
    CHECK_THROWS_AS(kept({"x2<low"}), invalid_option);
}

TEST_CASE("a source loses the rows that stand in the target, even where its columns differ") {
    table source = runs();
    source.columns[5].name = "own";
    const task work = task_of(rows_where(runs(), words{"material=ge"}), {source}, {.exclude = {"n"}});
    CHECK(work.source(0, 0).outputs == numbers{10, 20, 40});
    CHECK(work.source(0, 0).names == words{"anneal time", "Reynolds number", "x10", "own"});
    CHECK(work.targets()[0].material == "ge");
    CHECK(work.sources()[0].material.empty());
    CHECK_THROWS_AS(task_of(runs(), {runs()}), invalid_data);
}

TEST_CASE("stated units are converted or must agree") {
    table source = runs();
    source.columns.back().values = {1, 2, 3, 4, 5, 6};
    for (const char* unit : {"", "mm/hr", "MM/H"}) {
        source.columns[4].unit = unit;
        CHECK_NOTHROW(task_of(runs(), {source}));
    }
    source.columns[4].unit = "kg";
    CHECK_THROWS_WITH(task_of(runs(), {source}), doctest::Contains("x10: its unit is kg, which cannot be converted"));
    source.columns[4].unit = "mm/min";
    const task converted = task_of(runs(), {source});
    const domain_rows& rows = converted.sources()[0];
    CHECK(std::ranges::count(rows.inputs.values(), 480) == 1); // 8 mm/min
    CHECK(join(converted.notes()).contains("converted x10 from mm/min to mm/h"));
    table bare = runs();
    bare.columns[4].unit = "";
    table other = source;
    other.columns[4].unit = "mm/h";
    CHECK_THROWS_AS(task_of(bare, {source, other}), invalid_data);
    CHECK(units_conflict("mW", "MW"));
    CHECK(units_conflict("°C", "K"));
    CHECK_FALSE(units_conflict("cm²/(K·min)", "cm^2/(K*min)"));
}

TEST_CASE("the furnace model's outputs get their units, in its own tables alone") {
    table rows = runs();
    CHECK(choose_columns(rows, {.outputs = {"v_over_g"}}, furnace_knowledge()).outputs[0].unit.empty());
    rows.add({.name = "solver_iterations", .values = numbers(6, 9)});
    CHECK(choose_columns(rows, {.outputs = {"v_over_g"}}, furnace_knowledge()).outputs[0].unit == "cm2/(K min)");
}

TEST_CASE("an infinite value is refused with its location") {
    table rows = runs();
    rows.columns[4].values[2] = infinity;
    CHECK(message_of<error>([&] { return task_of(rows); }).starts_with("runs.csv, row 3, column x10"));
}

/// Knows the material "si", and that x10 is measured after the run.
struct custom_process : process_knowledge {
    [[nodiscard]] std::string get_exclusion_reason(std::string_view name,
                                                   std::span<const variable> /*outputs*/) const override {
        return name == "x10" ? "measured afterwards" : "";
    }
    [[nodiscard]] std::vector<std::string> list_materials() const override { return {"si"}; }
};

TEST_CASE("another process replaces all knowledge of the furnace") {
    const std::vector targets{rows_where(runs(), words{"material=ge"})};
    const auto process = std::make_shared<const custom_process>();
    const column_roles roles{.outputs = {"y"}, .exclude = {"n"}};
    const task work(targets, {}, roles, process);
    CHECK(names_of(work.columns().inputs) == words{"anneal time", "Reynolds number", "v_over_g", "X2"});
    CHECK(work.targets()[0].material.empty());
    CHECK(message_of<invalid_option>([&] {
              return task(targets, {}, {.outputs = {"y"}, .target_materials = {"ge"}}, process);
          }) == "material is ge; it must be one of si");
    CHECK_THROWS_AS(task(targets, {}, roles, nullptr), invalid_option);
}

TEST_CASE("read_task selects the target and the source from one file and keeps all notes") {
    const scratch_directory directory;
    const std::string path = (directory / "runs.csv").string();
    write_file(path, to_csv(runs()) + "# a comment\n7,4,9,ge,3,0.6,2,200,1,70\n");
    const column_roles roles{.outputs = {"y"}, .inputs = {"x10"}};
    const task work = read_task({.targets = {path},
                                 .sources = {path},
                                 .where = {"n>1"},
                                 .target_where = {"material=ge"},
                                 .source_where = {"material=si"}},
                                roles);
    CHECK(work.target(0, 0).outputs == numbers{50, 60, 70});
    CHECK(work.source(0, 0).outputs == numbers{20, 40});
    CHECK(work.targets()[0].name == path + " [material=ge]");
    CHECK(work.notes().at(0).text().contains("passed over 1 comment"));
    CHECK(work.notes().at(1).text() == path + ": 3 of 7 rows have n>1 and material=ge.");
    CHECK(message_of<invalid_option>([&] { return read_task({.targets = {path}, .source_where = {"n=1"}}, roles); }) ==
          "task_files::source_where needs task_files::sources");
}

TEST_CASE("a unit symbol without a conversion is recognised but not converted") {
    CHECK(looks_like_unit("ohm"));
    CHECK(looks_like_unit("mm/min"));
    CHECK_FALSE(looks_like_unit("speed"));
    CHECK_FALSE(conversion_between("nm", "kJ"));
    CHECK(units_conflict("ppm", "ppb"));
    CHECK(conversion_between("degF", "degC").value()(212) == doctest::Approx(100));
}

} // namespace boule::test::task_tests
