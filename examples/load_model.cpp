// Loads a model that the tool trained, and predicts one row at a time, as a controller would.
// Usage: example_load_model [MODEL TABLE]

#include <boule/io/model_file.hpp>
#include <boule/io/read_table.hpp>

#include <iostream>
#include <string>
#include <vector>

int main(int count, char** words) {
    const boule::model_set<> models = boule::load_model(count == 3 ? words[1] : "tests/io/version_1/trees.json");

    // The program's own order of columns, matched to the model's once.
    const std::vector<std::string> columns{"speed", "power", "gap"};
    boule::bound_predictor predict = models.bind("y", columns);

    const boule::matrix rows =
        boule::read_table(count == 3 ? words[2] : "tests/io/version_1/rows.csv").to_matrix(columns);
    for (std::size_t i = 0; i < rows.rows(); ++i) {
        std::cout << boule::concat(predict(rows.row(i))) << '\n'; // predict allocates nothing
    }
}
