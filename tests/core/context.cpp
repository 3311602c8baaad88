#include "support/promises.hpp"

#include <boule/core/columns.hpp>
#include <boule/core/context.hpp>
#include <boule/core/search_space.hpp>

#include <doctest/doctest.h>

#include <pthread.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace boule::test::context_tests {

TEST_CASE("a stateful progress callback sees the calls of every child context") {
    const fit_context context{.on_progress = [call_count = 0](const progress&) mutable { return ++call_count < 4; }};
    context.child(0).report("first", 0, 1);
    context.child(1).child(0).report("second", 0, 1);
    context.without_cache().report("third", 0, 1);
    CHECK_THROWS_AS(context.child(2).report("fourth", 0, 1), cancelled);
    CHECK_NOTHROW(fit_context{.on_progress = std::function<bool(const progress&)>()}.report("empty", 0, 1));
}

/// While it lives, no thread can start, as none can have a stack of the default size.
class thread_start_failure {
public:
    thread_start_failure() {
        pthread_getattr_default_np(&original_);
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, std::size_t{1} << 60U);
        pthread_setattr_default_np(&attributes);
        pthread_attr_destroy(&attributes);
    }
    thread_start_failure(const thread_start_failure&) = delete;
    thread_start_failure& operator=(const thread_start_failure&) = delete;
    ~thread_start_failure() {
        pthread_setattr_default_np(&original_);
        pthread_attr_destroy(&original_);
    }

private:
    pthread_attr_t original_{};
};

TEST_CASE("an executor throws if its threads cannot start, or by default runs with fewer") {
    const thread_start_failure failure;
    CHECK(contains_keyword(message_of<invalid_option>([] { return executor(3).threads(); }), "could start only 1"));
    executor pool;
    std::size_t sum = 0;
    pool.for_each(4, [&](std::size_t index) { sum += index; });
    CHECK((pool.threads() == 1 && sum == 6));
}

TEST_CASE("a conditional axis compares its parent's choices as numbers where they are numbers") {
    const search_space space{categorical_axis("share", {"0.50", "1.0", "nan"}),
                             real_axis("a", 0, 1).when("share", {"1.0"}),
                             real_axis("b", 0, 1).when("share", {"5e-1", "nan"})};
    for (const auto& [coordinate, has_a] : {std::pair{0.1, false}, {0.5, true}, {0.9, false}}) {
        const settings point = space.decode(std::vector{coordinate, 0.5, 0.5});
        CHECK((point.find("a") != nullptr) == has_a);
        CHECK((point.find("b") != nullptr) != has_a);
        CHECK(space.decode(space.encode(point)) == point);
    }
    CHECK(space.without({{"share", 1}}).has("a"));
    CHECK_THROWS_AS((search_space{categorical_axis("shape", {"flat"}), real_axis("a", 0, 1).when("shape", {"flta"})}),
                    invalid_option);
}

TEST_CASE("columns match by name, or by position without names") {
    using columns = std::vector<column_info>;
    CHECK(match_columns(columns{{"a"}, {"c"}, {"b"}, {"b"}}, columns{{"b"}, {"a"}, {"b"}}) ==
          column_indices{1, std::nullopt, 0, 2});
    CHECK(match_columns(columns{{"a"}, {"b"}}, columns(2)) == column_indices{0, 1});
    CHECK(match_columns(columns(2), columns(3)) == column_indices(2));
    CHECK_NOTHROW(check_compatible({"a", "mm"}, {"a"}));
    CHECK_THROWS_AS(check_compatible({"a", "mm"}, {"a", "cm"}), invalid_data);
    CHECK_THROWS_AS(check_compatible({.categories = {"x", "y"}}, {.categories = {"y", "x"}}), invalid_data);
}

} // namespace boule::test::context_tests
