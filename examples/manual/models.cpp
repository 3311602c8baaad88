// The listings of the pages on models and their combinations.

#include "manual.hpp"

#include <boule/boule.hpp>
#include <boule/io/file.hpp>
#include <boule/io/import/lightgbm_text.hpp>
#include <boule/io/import/xgboost_json.hpp>
#include <boule/kernels/block.hpp>
#include <boule/models/mlp/mlp.hpp>
#include <boule/models/polynomial/single_index.hpp>
#include <boule/models/ridge.hpp>
#include <boule/models/trees/boosted_trees.hpp>

#include <Eigen/Core>

#include <atomic>
#include <vector>

namespace manual::models {

void ridge_page(const boule::dataset& data) {
    auto model = boule::ridge{}.fit(data);
    const auto& slopes = model.coefficients(); // in the data's own units, with model.intercept()
    double penalty = model.summary().details["penalty"];
    show("ridge slope", slopes[0]);
    show("ridge penalty", penalty);
}

void polynomial_page(const boule::dataset& data) {
    auto polynomial = boule::sparse_polynomial{}.fit(data);
    auto power_law = boule::sparse_polynomial{{.logarithms = true}}.fit(data);
    auto curve = boule::single_index{}.fit(data);
    show_error("polynomial", polynomial, data);
    show_error("power law", power_law, data);
    show_error("single index", curve, data);
}

void trees_page(const boule::dataset& data, const boule::dataset& more_data) {
    auto model = boule::depthwise_trees{{.trees = 300, .max_depth = 4}}.fit(data);
    auto longer = boule::depthwise_trees{{.trees = 50}}.fit_from(model, more_data);
    auto upper = boule::boosted_trees<boule::leafwise_growth, boule::quantile_loss>({}, {.level = 0.9}).fit(data);
    show_error("trees, continued", longer, more_data);
    show_error("trees, upper quantile", upper, data);
}

void mlp_page(const boule::dataset& silicon, const boule::dataset& more_rows) {
    using boule::activation;

    auto model = boule::mlp{}.fit(silicon);
    auto small = boule::mlp{{.layers = {16, 8}, .activations = {activation::tanh, activation::relu}}}.fit(silicon);
    auto moved = boule::mlp{{.learning_rate = 1e-3, .frozen_layers = 1}}.fit_from(model, more_rows);
    auto exact = boule::mlp<boule::sgd, double>{{.epochs = 500}, {.momentum = 0.8}}.fit(silicon);
    show_error("small MLP", small, silicon);
    show_error("moved MLP", moved, more_rows);
    show_error("MLP in doubles", exact, silicon);
}

void dbn_page(const boule::dataset& data) {
    auto model = boule::dbn{}.fit(data);
    auto paper = boule::dbn{boule::dbn_options::paper()}.fit(data);
    auto stack = boule::pipeline(boule::dbn_features{{.layers = {20, 6}}}, boule::svr{}).fit(data);
    show_error("DBN", model, data);
    show_error("the paper's DBN", paper, data);
    show_error("SVR on DBN features", stack, data);
}

void svr_page(const boule::dataset& data) {
    auto model = boule::svr{{.c = 10, .epsilon = 0.05}}.fit(data); // RBF kernel
    auto cubic = boule::svr({.gamma = 0.1}, boule::polynomial{3}).fit(data);
    auto best = boule::tuned(boule::svr{}, boule::ant_colony{}).fit(data);
    show_error("SVR", model, data);
    show_error("cubic SVR", cubic, data);
    show_error("tuned SVR", best, data);
}

void gaussian_process_page(const boule::dataset& data, boule::matrix_view rows) {
    auto model = boule::gaussian_process{}.fit(data);                          // Matérn 5/2
    auto p = model.predict_with_variance(rows)[0];                             // p.mean, p.variance, p.noise_variance
    auto other = boule::gaussian_process({.additive = true}, boule::rbf{0.5}); // any DifferentiableKernel
    show("Gaussian process variance", p.variance);
    show_error("additive Gaussian process", other.fit(data), data);
}

void kernel_page(const boule::dataset& data) {
    const boule::matrix_view points = data.inputs;
    const auto row = data.inputs.row(0);
    const boule::kernel_block<boule::rbf, float> block({.gamma = 0.5}, points);
    std::vector<float> values(block.padded_size());
    block.evaluate(row, values); // values[i] = k(row, points.row(i))
    check(values[0] > 0.99F, "a point's kernel with itself is 1");
}

void blend_page(const boule::dataset& data) {
    boule::blend both{{{"gp", boule::gaussian_process{}}, {"trees", boule::depthwise_trees{}}}, boule::k_fold{10}};
    auto model = both.fit(data);
    double rmse = model.summary().details["expected_rmse"];
    show("the blend's expected RMSE", rmse);
}

void intervals_page(const boule::dataset& data, boule::matrix_view rows) {
    auto model = boule::with_intervals(boule::depthwise_trees{}, boule::k_fold{10}).fit(data);
    auto p = model.predict_interval(rows, 0.9)[0]; // p.value, p.low, p.high, p.outside
    check(p.low < p.high, "an interval has a width");
}

void engineer_page() {
    Eigen::MatrixXf inputs = Eigen::MatrixXf::Random(20, 15);
    Eigen::VectorXf outputs = inputs.rowwise().sum();
    boule::dataset_view data{inputs, outputs};

    std::vector<double> rows(20 * 15); // 15 values a row
    boule::dataset_view same{{rows, 15}, outputs};
    check(same.rows() == data.rows(), "both views have 20 rows");

    const boule::depthwise_trees trees;
    const std::atomic<bool> stop = false;
    boule::executor pool; // one thread for each core
    auto model =
        trees.fit(data, {.executor = &pool, .on_progress = [&](const boule::progress&) { return !stop; }, .seed = 1});
    show_error("trees on a pool", model, data);
}

void import_page() {
    const char* const path = "tests/io/imports/xgboost.json";
    auto [model, input_names] = boule::import_xgboost(boule::read_file(path));
    check(model.inputs() >= input_names.size(), "the imported names are of inputs");
}

void run(const sample_tables& tables) {
    ridge_page(tables.germanium);
    polynomial_page(tables.germanium);
    trees_page(tables.germanium, tables.gallium_arsenide);
    mlp_page(tables.silicon, tables.germanium);
    dbn_page(tables.germanium);
    svr_page(tables.germanium);
    gaussian_process_page(tables.germanium, tables.germanium.inputs);
    kernel_page(tables.germanium);
    blend_page(tables.germanium);
    intervals_page(tables.germanium, tables.germanium.inputs);
    engineer_page();
    import_page();
}

} // namespace manual::models
