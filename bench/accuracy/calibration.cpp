// Whether automatic's stated errors, intervals and suspects hold on fresh runs of synthetic run books.
// Usage: accuracy_calibration [FIRST_SEED SEED_COUNT [KIND [ROW_COUNT]]]

#include "support/run_books.hpp"

#include <cstddef>
#include <cstdint>
#include <print>
#include <string>
#include <vector>

int main(int count, char** words) {
    using namespace boule;
    const std::vector<std::string> arguments(words + 1, words + count);
    const std::uint64_t first_seed = arguments.size() >= 2 ? std::stoul(arguments[0]) : 1000;
    const std::uint64_t seed_count = arguments.size() >= 2 ? std::stoul(arguments[1]) : 20;
    const std::vector<std::size_t> row_counts = arguments.size() >= 4
                                                    ? std::vector<std::size_t>{std::stoul(arguments[3])}
                                                    : std::vector<std::size_t>{15, 30, 60, 150};
    std::println("kind              rows  stated/fresh  of means  coverage  top fifth  flagged  bracketed  suspects  "
                 "named  drift  fresh RMSE");
    const auto names = names_of(test::book_kind{});
    for (std::size_t k = 0; k < names.size(); ++k) {
        if (arguments.size() >= 3 && arguments[2] != "all" && arguments[2] != names[k]) {
            continue;
        }
        for (const std::size_t row_count : row_counts) {
            test::calibration_tally tally;
            for (std::uint64_t seed = first_seed; seed < first_seed + seed_count; ++seed) {
                tally.add(make_run_book(static_cast<test::book_kind>(k), row_count, seed), {.seed = seed});
            }
            const double books = tally.book_count;
            std::println("{:16} {:5} {:13.2f} {:9.2f} {:9.3f} {:10.3f} {:8.3f} {:10.2f} {:9} {:6} {:6} {:11.3f}",
                         names[k], row_count, tally.get_ratio(), tally.stated_sum / tally.fresh_sum,
                         tally.coverage_sum / books, tally.top_coverage_sum / books, tally.flagged_sum / books,
                         tally.bracketed_count / books, tally.suspect_count, tally.named_count, tally.drift_count,
                         tally.fresh_sum / books);
        }
    }
}
