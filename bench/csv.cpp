// Reading a 100 MB CSV file, on one thread: 15 columns of uniform numbers at 6 significant digits.
// As for pandas, the fastest of four reads counts.

#include "measure.hpp"

#include <boule/core/random.hpp>
#include <boule/io/read_table.hpp>

#include <filesystem>
#include <string>

namespace boule::bench::csv_files {

std::string uniform_table(std::size_t bytes) {
    constexpr int columns = 15;
    std::string text;
    for (int j = 1; j <= columns; ++j) {
        text += concat("x", j, j < columns ? ',' : '\n');
    }
    random_engine random(1);
    while (text.size() < bytes) {
        for (int j = 1; j <= columns; ++j) {
            text += concat(rounded_text(random.uniform(), 6), j < columns ? ',' : '\n');
        }
    }
    return text;
}

void read(benchmark::State& state) {
    const std::filesystem::path path =
        std::filesystem::temp_directory_path() / concat("boule-bench-", ::getpid(), ".csv");
    write_file(path, uniform_table(100'000'000));
    measure(state, [&] { benchmark::DoNotOptimize(read_table(path).rows()); });
    std::filesystem::remove(path);
}

const bool registered = (add_case("csv-read/100MB/boule", read, 4), true);

} // namespace boule::bench::csv_files
