#pragma once

#include <boule/core/matrix.hpp>
#include <boule/inference/predict.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The type of an exported model's inputs, outputs and arithmetic.
enum class export_precision : std::uint8_t { float64, float32 };

/// Owns the arrays of an inference::program.
struct program_data {
    std::vector<inference::operation> operations{};
    std::vector<double> reals{};
    std::vector<float> floats{};
    std::vector<std::uint32_t> indices{};
    std::size_t input_count = 0;
    std::size_t workspace_size = 0; ///< In values.

    /// The size of the arrays and the program that points to them, in bytes.
    [[nodiscard]] std::size_t get_byte_count(export_precision precision) const {
        return sizeof(inference::program<double>) + (operations.size() * sizeof(inference::operation)) +
               (reals.size() * (precision == export_precision::float32 ? sizeof(float) : sizeof(double))) +
               (floats.size() * sizeof(float)) + (indices.size() * sizeof(std::uint32_t));
    }
};

/// Runs a program_data as the exported code does with this `Real`. For one thread; `data` must outlive it, unchanged.
template <std::floating_point Real>
class program_runner {
public:
    explicit program_runner(const program_data& data)
        : data_(&data), reals_(data.reals.begin(), data.reals.end()), inputs_(data.input_count),
          workspace_(data.workspace_size) {}

    /// Throws invalid_data unless `row` has a value for each input, as run does.
    [[nodiscard]] inference::estimate<Real> predict(std::span<const double> row) {
        return inference::predict(get_program(), convert_inputs(row), workspace_.data());
    }

    /// Runs the operations alone, and returns the workspace as they leave it.
    [[nodiscard]] std::span<const Real> run(std::span<const double> row) {
        inference::run_program(get_program(), convert_inputs(row), workspace_.data());
        return workspace_;
    }

private:
    [[nodiscard]] inference::program<Real> get_program() const {
        return {data_->operations.data(),
                reals_.data(),
                data_->floats.data(),
                data_->indices.data(),
                static_cast<std::uint32_t>(data_->operations.size()),
                static_cast<std::uint32_t>(inputs_.size())};
    }

    [[nodiscard]] const Real* convert_inputs(std::span<const double> row) {
        require<invalid_data>(row.size() == inputs_.size(), "row.size() is ", row.size(), "; expected ",
                              inputs_.size());
        std::copy(row.begin(), row.end(), inputs_.begin());
        return inputs_.data();
    }

    const program_data* data_;
    std::vector<Real> reals_;
    std::vector<Real> inputs_;
    std::vector<Real> workspace_;
};

namespace detail {

/// Consecutive values of a program's workspace.
struct workspace_range {
    std::size_t offset = 0;
    std::size_t size = 1;

    [[nodiscard]] workspace_range get_element(std::size_t index) const { return {offset + index, 1}; }
};

/// The fields of a struct of doubles.
template <class Record>
[[nodiscard]] std::array<double, sizeof(Record) / sizeof(double)> get_record_values(const Record& record) {
    return std::bit_cast<std::array<double, sizeof(Record) / sizeof(double)>>(record);
}

/// Appends operations to a program, and allocates their workspace as a stack.
class program_builder {
public:
    /// What an operation holds beside its source and target; see inference::opcode.
    struct parameters {
        std::vector<double> reals{};
        std::vector<std::size_t> indices{};
        std::size_t width = 0;
        std::uint8_t variant = 0;
    };

    explicit program_builder(program_data& data) : data_(&data) { static_cast<void>(allocate(data.input_count + 1)); }

    [[nodiscard]] program_data& get_data() const { return *data_; }
    [[nodiscard]] workspace_range get_inputs() const { return {0, data_->input_count}; }
    [[nodiscard]] workspace_range get_result() const { return {data_->input_count, 1}; }

    [[nodiscard]] workspace_range allocate(std::size_t size) {
        used_size_ += size;
        data_->workspace_size = std::max(data_->workspace_size, used_size_);
        return {used_size_ - size, size};
    }
    /// Frees `range` and all that was allocated after it.
    void release(workspace_range range) { used_size_ = range.offset; }

    /// These return the offset of the first value.
    std::size_t append_reals(std::span<const double> values) {
        data_->reals.insert(data_->reals.end(), values.begin(), values.end());
        return data_->reals.size() - values.size();
    }
    std::size_t append_indices(std::span<const std::size_t> values) {
        data_->indices.insert(data_->indices.end(), values.begin(), values.end());
        return data_->indices.size() - values.size();
    }

    /// Returns `target`. The operation's count is source.size.
    workspace_range add_operation(inference::opcode code, workspace_range source, workspace_range target,
                                  const parameters& values) {
        const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
        data_->operations.push_back({code, values.variant, narrow(source.offset), narrow(source.size),
                                     narrow(target.offset), narrow(values.width), narrow(append_reals(values.reals)),
                                     narrow(append_indices(values.indices))});
        return target;
    }

    /// `weights` has a row for each value of `source` and a row of biases. They are stored as floats if that is exact.
    workspace_range add_dense(workspace_range source, workspace_range target, const std::vector<double>& weights,
                              inference::activation_function function = inference::activation_function::identity) {
        const bool is_float = std::all_of(weights.begin(), weights.end(), [](double weight) {
            return static_cast<double>(static_cast<float>(weight)) == weight;
        });
        add_operation(is_float ? inference::opcode::dense_float : inference::opcode::dense, source, target,
                      {.reals = is_float ? std::vector<double>() : weights,
                       .width = target.size,
                       .variant = static_cast<std::uint8_t>(function)});
        if (is_float) {
            data_->operations.back().real_offset = static_cast<std::uint32_t>(data_->floats.size());
            data_->floats.insert(data_->floats.end(), weights.begin(), weights.end());
        }
        return target;
    }

private:
    program_data* data_;
    std::size_t used_size_ = 0;
};

} // namespace detail

} // namespace boule::inline BOULE_ARCH
