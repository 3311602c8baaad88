#include "models.hpp"

#include "../command.hpp"

#include <boule/io/model_file.hpp>
#include <boule/workflow/kinds.hpp>
#include <boule/workflow/standard_catalogue.hpp>

#ifdef BOULE_WITH_XGBOOST
#include <boule/backends/xgboost.hpp>
#endif
#ifdef BOULE_WITH_LIGHTGBM
#include <boule/backends/lightgbm.hpp>
#endif
#ifdef BOULE_WITH_LIBSVM
#include <boule/backends/libsvm.hpp>
#endif

#include <string>

namespace boule::cli {

namespace built_models {

struct collection {
    catalogue models = standard_catalogue();
    registry kinds = standard_kinds();

    collection() {
#ifdef BOULE_WITH_XGBOOST
        models.models.push_back({"xgboost", xgboost_trees{}});
        kinds.add<fitted_t<xgboost_trees>>();
#endif
#ifdef BOULE_WITH_LIGHTGBM
        models.models.push_back({"lightgbm", lightgbm_trees{}});
        kinds.add<fitted_t<lightgbm_trees>>();
#endif
#ifdef BOULE_WITH_LIBSVM
        models.models.push_back({"libsvm", with_numeric_inputs(libsvm_svr{})});
        kinds.add<fitted_t<libsvm_svr>>();
#endif
    }
};

const collection& all() {
    static const collection built;
    return built;
}

} // namespace built_models

const catalogue& known_models() { return built_models::all().models; }

const registry& known_kinds() { return built_models::all().kinds; }

model_set<> read_models(const std::string& path) {
    return load_model_file(invocation::read_json(path), path, known_kinds());
}

} // namespace boule::cli
