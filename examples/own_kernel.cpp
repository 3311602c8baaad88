// A kernel written from scratch, first as a plain function of two rows and then with block evaluation.

#include <boule/models/svr/svr.hpp>

#include <cmath>
#include <iostream>
#include <span>
#include <vector>

/// The Cauchy kernel 1 / (1 + |x - y|^2 / width^2). This is all that a Kernel needs.
struct cauchy {
    double width = 1;

    double operator()(std::span<const double> x, std::span<const double> y) const {
        return 1 / (1 + (boule::squared_distance(x, y) / (width * width)));
    }
};

/// One more function lets it run in vector registers.
struct fast_cauchy : cauchy {
    template <boule::Scalar T>
    boule::simd::batch<T> of_squared_distance(boule::simd::batch<T> squared) const {
        return T{1} / (T{1} + (squared / static_cast<T>(width * width)));
    }
};

static_assert(boule::Kernel<cauchy> && boule::StationaryKernel<fast_cauchy>);

int main() {
    boule::dataset data;
    for (int i = 0; i < 60; ++i) {
        data.inputs.append_row(std::vector{i / 10.0});
        data.outputs.push_back(std::sin(i / 10.0));
    }
    const boule::svr_options options{.c = 10, .epsilon = 0.01};
    boule::predictor plain(boule::svr(options, cauchy{}).fit(data));
    boule::predictor fast(boule::svr(options, fast_cauchy{}).fit(data));

    const std::vector row{1.25};
    std::cout << "sin(1.25) = " << std::sin(1.25) << ", plain " << plain(row) << ", fast " << fast(row) << '\n';
}
