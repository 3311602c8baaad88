#include "support/promises.hpp"

#include <boule/core/eigen.hpp>
#include <boule/core/options.hpp>

#include <atomic>
#include <map>

namespace boule::test::core_tests {

TEST_CASE("views read a user's Eigen matrix in place, in any order and precision") {
    Eigen::MatrixXf by_column(3, 4);
    by_column << 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12;
    const dataset_view data{by_column.leftCols(3), by_column.col(3)};
    CHECK(data.inputs(1, 2) == 7);
    CHECK(data.outputs.to_vector() == std::vector<double>{4, 8, 12});
    by_column(1, 2) = -1;
    CHECK(data.inputs(1, 2) == -1);

    const Eigen::Matrix<double, 3, 4, Eigen::RowMajor> by_row = by_column.cast<double>();
    CHECK(matrix_view(by_row.bottomRightCorner(2, 2)).column(1).to_vector() == std::vector<double>{8, 12});
    CHECK(vector_view(by_row.col(0)).to_vector() == std::vector<double>{1, 5, 9});
    CHECK_THROWS_AS(matrix_view(std::vector<double>(5), 2), invalid_data);
}

TEST_CASE("random numbers follow SplitMix64 and their distributions") {
    CHECK(random_engine(0).bits() == 0xe220a8397b1dcdafU);
    random_engine random(1);
    std::vector<double> draws(20'000);
    std::ranges::generate(draws, [&] { return random.normal(); });
    CHECK(std::abs(scale::of(draws).centre) < 0.03);
    CHECK(std::abs(scale::of(draws).spread - 1) < 0.03);
    std::map<std::vector<std::size_t>, int> orders;
    for (int i = 0; i < 6000; ++i) {
        ++orders[random.permutation(3)];
    }
    REQUIRE(orders.size() == 6);
    for (const auto& order : orders) {
        CHECK(std::abs(order.second - 1000) < 120);
    }
}

TEST_CASE("nested loops run each index once, and rethrow the lowest failure") {
    executor pool(4);
    const fit_context context{.executor = &pool};
    std::vector<std::atomic<int>> visits(400);
    context.for_each(20, [&](std::size_t i) { context.for_each(20, [&](std::size_t j) { ++visits[(i * 20) + j]; }); });
    CHECK(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
    CHECK_THROWS_WITH(context.for_each(50, [](std::size_t i) { require(i < 7, i); }), "7");

    std::vector<std::size_t> reported;
    const auto until_five = [&](const progress& now) {
        reported.push_back(now.done);
        return now.done < 5;
    };
    CHECK_THROWS_AS((fit_context{&pool, until_five}.for_each("work", 100, [](std::size_t) {})), cancelled);
    CHECK(std::ranges::is_sorted(reported));
    CHECK(reported.size() < 12);
}

struct example_options {
    std::size_t count = 1;
    std::optional<double> rate{};
    std::vector<int> layers{};
    stop_reason reason = stop_reason::budget;
    bool flag = false;

    void fields(auto& field) {
        field("count", count, at_least(1));
        field("rate", rate, above(0).below(1));
        field("layers", layers, at_least(1));
        field("reason", reason);
        field("flag", flag);
    }
};

TEST_CASE("options are set by name, and a complaint names the field, its value and the bound") {
    const example_options set =
        with_fields(example_options{}, {{"count", "3"}, {"layers", "20,6"}, {"reason", "stalled"}, {"flag", "true"}});
    CHECK((set.count == 3 && set.layers == std::vector{20, 6} && set.reason == stop_reason::stalled && set.flag));
    const auto complaint = [](const setting& change) {
        return message_of<invalid_option>([&] { return with_fields(example_options{}, {change}); });
    };
    CHECK(complaint({"rate", 1}) == "rate is 1; it must be below 1");
    CHECK(complaint({"rate", "nan"}) == "rate is nan; it must be finite");
    CHECK(complaint({"rate", "fast"}) == "rate is fast; it must be a number");
    CHECK(complaint({"count", 2.5}) == "count is 2.5; it must be a whole number");
    CHECK(complaint({"count", -1}) == "count is -1; it must be at least 0");
    CHECK(complaint({"layers", "4,0"}) == "layers is 0; it must be at least 1");
    CHECK(contains_keyword(complaint({"size", 1}), "count, rate, layers, reason, flag"));
}

TEST_CASE("a search space decodes typed and conditional axes") {
    const search_space space{log_axis("rate", 1e-4, 1), integer_axis("layers", 1, 2),
                             categorical_axis("kind", {"a", "b"}), real_axis("width", 0, 8).when("layers", {"2"})};
    const settings deep = space.decode(std::vector{0.5, 0.51, 0.9, 0.25});
    CHECK(deep["rate"] == doctest::Approx(1e-2));
    CHECK((deep["layers"] == 2 && deep.at("kind").text == "b" && deep["width"] == 2));
    CHECK(space.decode(space.encode(deep))["width"] == 2);
    CHECK(space.decode(std::vector{0.5, 0.49, 0.0, 0.25}).find("width") == nullptr);
    CHECK(space.without({{"layers", 1}}).size() == 2);
    CHECK(space.without({{"layers", 2}}).decode(std::vector{0.0, 0.0, 1.0})["width"] == 8);
    CHECK_THROWS_AS(search_space{log_axis("rate", 0, 1)}, invalid_option);
}

TEST_CASE("a scale is weighted, skips missing values and sees a constant through rounding") {
    const scale found = scale::of(std::vector{1.0, missing, 5.0}, std::vector{3.0, 9.0, 1.0});
    CHECK(found.centre == doctest::Approx(2));
    CHECK(found.spread == doctest::Approx(std::sqrt(3)));
    CHECK(scale::of(std::vector{0.3, 0.1 + 0.2, 0.3}).constant());
    CHECK_FALSE(scale::of(std::vector{1e9, 1e9 + 1e-3}).constant());
}

TEST_CASE("a state reader names the damaged field") {
    const state saved = state().set("inner", state().set("size", -1).set("values", std::vector{1.0}));
    const state_reader in(saved);
    CHECK(contains_keyword(message_of<invalid_state>([&] { return in["inner"]["size"].count(); }),
                           "model.inner.size: -1"));
    CHECK(contains_keyword(message_of<invalid_state>([&] { return in["inner"]["values"].numbers(2).size(); }),
                           "has 1 numbers; expected 2"));
    CHECK_THROWS_AS(static_cast<void>(in["absent"]), invalid_state);
}

} // namespace boule::test::core_tests
