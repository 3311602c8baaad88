#pragma once

#include <boule/backends/library_model.hpp>
#include <boule/core/categories.hpp>
#include <boule/core/refinements.hpp>
#include <boule/models/svr/svr.hpp>

#include <svm.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// An epsilon-SVR with a Gaussian kernel that LIBSVM trains and evaluates. It keeps its own support vectors, since
/// LIBSVM's model points into the training rows.
class libsvm_engine {
public:
    static constexpr const char* name = "libsvm";
    static constexpr missing_inputs missing_policy = missing_inputs::refused;

    /// LIBSVM has no budget and cannot be cancelled.
    [[nodiscard]] static libsvm_engine train(const matrix& inputs, std::vector<double> outputs,
                                             svm_parameter parameters) {
        static std::once_flag silenced;
        std::call_once(silenced, [] { svm_set_print_string_function([](const char* /*text*/) {}); });
        sparse_rows rows(inputs);
        const svm_problem problem{static_cast<int>(inputs.rows()), outputs.data(), rows.starts.data()};
        if (const char* complaint = svm_check_parameter(&problem, &parameters)) {
            fail<invalid_option>("LIBSVM: ", complaint);
        }
        const auto release = [](svm_model* model) { svm_free_and_destroy_model(&model); };
        const std::unique_ptr<svm_model, decltype(release)> model(svm_train(&problem, &parameters), release);
        matrix support(0, inputs.columns());
        for (const int row : std::span(model->sv_indices, static_cast<std::size_t>(model->l))) {
            support.append_row(inputs.row(static_cast<std::size_t>(row - 1)));
        }
        return {std::move(support), {model->sv_coef[0], model->sv_coef[0] + model->l}, model->rho[0], parameters.gamma};
    }

    [[nodiscard]] static svm_parameter parameters(double c, double gamma, double epsilon, double tolerance) {
        svm_parameter made{};
        made.svm_type = EPSILON_SVR;
        made.kernel_type = RBF;
        made.gamma = gamma;
        made.cache_size = 1000;
        made.eps = tolerance;
        made.C = c;
        made.p = epsilon;
        made.shrinking = 1;
        return made;
    }

    [[nodiscard]] std::vector<double> predict(std::span<const double> rows) const {
        const sparse_rows queries(matrix_view(rows, support_.columns()));
        // svm_predict only reads the model, though its fields point to mutable data.
        auto* coefficients = const_cast<double*>(coefficients_.data());
        double rho = rho_;
        svm_model model{};
        model.param = parameters(1, gamma_, 0, 1);
        model.nr_class = 2;
        model.l = static_cast<int>(support_.rows());
        model.SV = const_cast<svm_node**>(sparse_support_.starts.data());
        model.sv_coef = &coefficients;
        model.rho = &rho;
        std::vector<double> predictions;
        for (const svm_node* query : queries.starts) {
            predictions.push_back(svm_predict(&model, query));
        }
        return predictions;
    }

    [[nodiscard]] double predict_row(std::span<const double> row) const { return predict(row)[0]; }

    [[nodiscard]] state save() const {
        return state()
            .set("support", save_matrix(support_))
            .set("coefficients", coefficients_)
            .set("rho", rho_)
            .set("gamma", gamma_);
    }

    [[nodiscard]] static libsvm_engine load(const state_reader& in, std::size_t columns) {
        matrix support = load_matrix(in["support"]);
        in.check(support.columns() == columns && columns > 0, "the support vectors do not fit the inputs");
        std::vector<double> coefficients = in["coefficients"].numbers(support.rows());
        return {std::move(support), std::move(coefficients), in["rho"].number(), in["gamma"].number()};
    }

private:
    /// Rows as LIBSVM takes them: pairs of index and value, closed by the index -1.
    struct sparse_rows {
        std::vector<std::vector<svm_node>> rows;
        std::vector<svm_node*> starts;

        explicit sparse_rows(matrix_view dense)
            : rows(dense.rows(), std::vector<svm_node>(dense.columns() + 1, {-1, 0})) {
            for (std::size_t i = 0; i < dense.rows(); ++i) {
                for (std::size_t j = 0; j < dense.columns(); ++j) {
                    rows[i][j] = {static_cast<int>(j + 1), dense(i, j)};
                }
                starts.push_back(rows[i].data());
            }
        }
        sparse_rows(sparse_rows&&) = default; // a copy would point into the original
    };

    libsvm_engine(matrix support, std::vector<double> coefficients, double rho, double gamma)
        : support_(std::move(support)), sparse_support_(support_), coefficients_(std::move(coefficients)), rho_(rho),
          gamma_(gamma) {}

    matrix support_;
    sparse_rows sparse_support_;
    std::vector<double> coefficients_;
    double rho_;
    double gamma_;
};

/// LIBSVM behind the options and search space of svr. It refuses unequal weights, which LIBSVM cannot honour.
class libsvm_svr {
public:
    using model = library_model<libsvm_engine>;

    explicit libsvm_svr(svr_options options = {}) : options_(validated(options)) {}

    [[nodiscard]] model fit(dataset_view data, const fit_context& context = {}) const {
        return model(data.columns()).extended(data, 0, [&](const dataset& scaled) {
            check_no_categories(data, "libsvm_svr");
            require<invalid_data>(std::ranges::adjacent_find(scaled.weights, std::not_equal_to{}) ==
                                      scaled.weights.end(),
                                  "LIBSVM takes no row weights, and these are unequal");
            context.report("libsvm", 0, 1);
            const double gamma = options_.gamma.value_or(1 / static_cast<double>(data.columns()));
            return libsvm_engine::train(
                scaled.inputs, scaled.outputs,
                libsvm_engine::parameters(options_.c, gamma, options_.epsilon, options_.tolerance));
        });
    }

    [[nodiscard]] search_space space() const { return svr<rbf>(options_).space(); }
    [[nodiscard]] libsvm_svr with(const settings& changes) const { return libsvm_svr(with_fields(options_, changes)); }
    [[nodiscard]] static bool supports(refinement wanted) { return wanted != refinement::weights; }

private:
    svr_options options_;
};

} // namespace boule::inline BOULE_ARCH
