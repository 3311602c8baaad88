#include <boule/models/trees/boosted_trees.hpp>
#include <boule/stats/metrics.hpp>
#include <boule/transfer/warm_start.hpp>

boule::dataset parabola(std::size_t rows, double height);

int main() {
    const boule::dataset test = parabola(50, 1e-3);
    const auto model =
        boule::transfer(boule::depthwise_trees{}, boule::warm_start{}, parabola(200, 1)).fit(parabola(20, 1e-3));
    return boule::rmse(test.outputs, model.predict(test.inputs)) < 1e-4 ? 0 : 1;
}
