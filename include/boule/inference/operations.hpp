#ifndef BOULE_INFERENCE_OPERATIONS_HPP
#define BOULE_INFERENCE_OPERATIONS_HPP

#include <boule/inference/math.hpp>
#include <boule/inference/program.hpp>
#include <boule/inference/transforms.hpp>

namespace boule::inference {

namespace detail {

/// Reads a struct whose fields are all Real, and moves `reals` past it.
template <class Record, class Real>
Record read_record(const Real*& reals) {
    Record record;
    __builtin_memcpy(static_cast<void*>(&record), reals, sizeof(Record));
    reals += sizeof(Record) / sizeof(Real); // NOLINT(bugprone-sizeof-expression)
    return record;
}

inline bool contains_key(const uint32_t* keys, uint32_t key_count, uint32_t key) {
    for (uint32_t k = 0; k < key_count && keys[k] <= key; ++k) {
        if (keys[k] == key) {
            return true;
        }
    }
    return false;
}

/// 0 for a missing value, 1 + index for a level, and a key of no level otherwise.
template <class Real>
uint32_t get_level_key(Real value) {
    if (value >= 0 && value < static_cast<Real>(1U << 31U)) {
        return 1 + static_cast<uint32_t>(value);
    }
    return math::is_missing(value) ? 0 : ~0U;
}

template <class Real>
Real apply_activation(activation_function function, Real sum) {
    switch (function) {
    case activation_function::identity:
        break;
    case activation_function::relu:
        return math::max<Real>(sum, 0);
    case activation_function::leaky_relu:
        return sum > 0 ? sum : sum / 100;
    case activation_function::tanh:
        return (2 * invert_link(link_function::logit, 2 * sum)) - 1;
    case activation_function::sigmoid:
        return invert_link(link_function::logit, sum);
    case activation_function::silu:
        return sum * invert_link(link_function::logit, sum);
    }
    return sum;
}

template <class Real, class Weight>
void apply_dense(const operation& step, const Weight* weights, const Real* in, Real* out) {
    for (size_t unit = 0; unit < step.width; ++unit) {
        auto sum = static_cast<Real>(weights[(step.count * step.width) + unit]);
        for (size_t j = 0; j < step.count; ++j) {
            sum += in[j] * static_cast<Real>(weights[(j * step.width) + unit]);
        }
        out[unit] = apply_activation(static_cast<activation_function>(step.variant), sum);
    }
}

template <class Real>
Real evaluate_kernel(const operation& step, const Real* parameters, const Real* row, const Real* point) {
    const auto function = static_cast<kernel_function>(step.variant);
    Real sum = 0;
    for (size_t j = 0; j < step.count; ++j) {
        const Real rate = parameters[2 + j];
        const Real difference = rate * (row[j] - point[j]);
        sum += function == kernel_function::polynomial ? rate * rate * row[j] * point[j] : difference * difference;
    }
    if (function == kernel_function::polynomial) {
        Real power = 1;
        for (auto degree = static_cast<uint32_t>(parameters[1]); degree > 0; --degree) {
            power *= sum + parameters[0];
        }
        return power;
    }
    if (function == kernel_function::rbf) {
        return math::exp(-parameters[0] * sum);
    }
    const Real radius = math::sqrt(math::min<Real>(parameters[0] * sum, 100000));
    return (1 + radius + (function == kernel_function::matern52 ? radius * radius / 3 : 0)) * math::exp(-radius);
}

/// The weight of a branch's right child, from 0 to 1.
template <class Real>
Real get_right_weight(const program<Real>& model, uint32_t code, Real node_value, const Real* row) {
    const Real input = row[(code >> node_input_shift) & node_input_mask];
    if ((code & node_categorical_bit) == 0) {
        return static_cast<Real>(math::is_missing(input) ? (code & node_missing_right_bit) != 0 : input > node_value);
    }
    const uint32_t* const split = model.indices + static_cast<uint32_t>(node_value);
    const uint32_t key = get_level_key(input);
    if (contains_key(split + 3 + split[1], split[2], key)) {
        return 1;
    }
    return contains_key(split + 3, split[1], key) ? 0 : model.reals[split[0]];
}

/// A level that a branch does not list takes both children; `stack` holds the pending ones and their weights.
template <class Real>
Real sum_trees(const program<Real>& model, const operation& step, const Real* row, Real* stack) {
    const Real* const values = model.reals + step.real_offset + 1;
    const uint32_t* const roots = model.indices + step.index_offset;
    const uint32_t* const codes = roots + step.width;
    Real sum = 0;
    for (size_t tree = 0; tree < step.width; ++tree) {
        stack[0] = static_cast<Real>(roots[tree]);
        stack[1] = 1;
        for (size_t stack_size = 2; stack_size > 0;) {
            Real weight = stack[--stack_size];
            auto node = static_cast<uint32_t>(stack[--stack_size]);
            while (codes[node] != 0) {
                const Real right_weight = get_right_weight(model, codes[node], values[node], row);
                node += codes[node] >> node_distance_shift;
                if (right_weight >= 1) {
                    ++node;
                } else if (right_weight > 0) {
                    stack[stack_size++] = static_cast<Real>(node + 1);
                    stack[stack_size++] = weight * right_weight;
                    weight *= 1 - right_weight;
                }
            }
            sum += weight * values[node];
        }
    }
    return model.reals[step.real_offset] + sum;
}

/// Missing unless the sum is positive.
template <class Real>
Real get_share(Real part, Real rest) {
    return part + rest > 0 ? part / (part + rest) : math::missing<Real>;
}

template <class Real>
void encode_level(const operation& step, const Real* values, const uint32_t* offsets, Real level, Real* out) {
    const Real* const defaults = values + step.count;
    const uint32_t index = get_level_key(level) - 1;
    const bool has_output = index < step.count && offsets[index] < step.width;
    for (size_t k = 0; k < step.width; ++k) {
        out[k] = has_output && defaults[offsets[index]] != 0 ? 0 : defaults[k];
    }
    if (has_output) {
        out[offsets[index]] = values[index];
    }
}

} // namespace detail

/// Runs one operation of `model` on `workspace`.
template <class Real>
void run_operation(const program<Real>& model, const operation& step, Real* workspace) {
    const Real* const in = workspace + step.source;
    Real* const out = workspace + step.target;
    const Real* reals = model.reals + (step.code == opcode::dense_float ? 0 : step.real_offset);
    const uint32_t* const indices = model.indices + step.index_offset;
    const auto map_values = [&](const auto& function) {
        for (size_t j = 0; j < step.count; ++j) {
            out[j] = function(in[j], j);
        }
    };
    const auto sum_terms = [&](const Real* coefficients, const auto& get_term) {
        Real sum = 0;
        for (size_t k = 0; k < step.width; ++k) {
            sum += coefficients[k] * get_term(k);
        }
        *out = sum;
    };
    switch (step.code) {
    case opcode::standardize:
        map_values([&](Real value, size_t j) { return standardize(value, reals[2 * j], reals[(2 * j) + 1]); });
        break;
    case opcode::warp:
        map_values([&](Real value, size_t) { return detail::read_record<warp_function<Real>>(reals).apply(value); });
        break;
    case opcode::fill_missing:
        map_values([&](Real value, size_t j) { return math::is_missing(value) ? reals[j] : value; });
        break;
    case opcode::mark_missing:
        map_values([](Real value, size_t) { return static_cast<Real>(math::is_missing(value)); });
        break;
    case opcode::encode_level:
        detail::encode_level(step, reals, indices, *in, out);
        break;
    case opcode::share_pair:
        map_values([](Real value, size_t) { return value; });
        out[indices[0]] = detail::get_share(in[indices[0]], in[indices[1]]);
        out[indices[1]] = 1 - out[indices[0]];
        break;
    case opcode::dense:
        detail::apply_dense(step, reals, in, out);
        break;
    case opcode::dense_float:
        detail::apply_dense(step, model.floats + step.real_offset, in, out);
        break;
    case opcode::kernel_sum:
        sum_terms(model.reals + indices[2], [&](size_t k) {
            return detail::evaluate_kernel(step, reals, in, model.reals + indices[0] + (k * indices[1]));
        });
        break;
    case opcode::trees:
        *out = invert_link(static_cast<link_function>(step.variant), detail::sum_trees(model, step, in, out + 1));
        break;
    case opcode::legendre:
        *out = 1;
        for (size_t j = 0; j < step.count; ++j) {
            evaluate_legendre(in[j], *reals, step.width, out + 1 + (j * step.width));
        }
        break;
    case opcode::term_sum:
        sum_terms(reals,
                  [&](size_t k) { return in[indices[3 * k]] * in[indices[(3 * k) + 1]] * in[indices[(3 * k) + 2]]; });
        break;
    case opcode::trimmed_sum:
        *out = get_trimmed_sum(in, reals + 1, step.count, *reals);
        break;
    case opcode::clamp:
        *out = math::clamp(*in, reals[0], reals[1]);
        break;
    case opcode::invert_warp: {
        const auto function = detail::read_record<warp_function<Real>>(reals);
        *out = function.invert_mean(*in, *reals);
        break;
    }
    }
}

/// Copies `inputs` to the start of `workspace` and runs every operation. The prediction follows the inputs there.
template <class Real>
Real run_program(const program<Real>& model, const Real* inputs, Real* workspace) {
    for (size_t j = 0; j < model.input_count; ++j) {
        workspace[j] = inputs[j];
    }
    for (size_t k = 0; k < model.operation_count; ++k) {
        run_operation(model, model.operations[k], workspace);
    }
    return workspace[model.input_count];
}

} // namespace boule::inference

#endif
