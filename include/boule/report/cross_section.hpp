#pragma once

#include <boule/crystal/furnace/fields.hpp>
#include <boule/report/plot.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <vector>

// Layers for drawing a furnace's fields, in millimetres.

namespace boule::inline BOULE_ARCH::report {

class cross_section {
public:
    /// The fields must outlive it.
    explicit cross_section(const furnace::field_solution& fields) : fields_(&fields) {}

    /// The least and the greatest of `values` in the cells of `kinds`.
    [[nodiscard]] std::pair<double, double> get_range(std::span<const furnace::medium_kind> kinds,
                                                      const std::vector<double>& values) const {
        std::pair range{infinity, -infinity};
        for_each_triangle(kinds, values, [&](const polygon& triangle) {
            for (const corner& next : triangle) {
                range = {std::min(range.first, next.value), std::max(range.second, next.value)};
            }
        });
        return range;
    }

    /// Bands of `values` over the cells of `kinds`. What lies beyond the key's range takes the colour of its end.
    [[nodiscard]] std::vector<series> make_bands(std::span<const furnace::medium_kind> kinds,
                                                 const std::vector<double>& values, const colour_key& key) const {
        constexpr std::size_t bands = 24;
        std::vector<series> layers;
        for (std::size_t band = 0; band < bands; ++band) {
            const auto share = [](double steps) { return steps / bands; };
            const double low = band == 0 ? -infinity : std::lerp(key.low, key.high, share(static_cast<double>(band)));
            const double high =
                band + 1 == bands ? infinity : std::lerp(key.low, key.high, share(static_cast<double>(band) + 1));
            series& layer = layers.emplace_back(
                series{.style = mark::area, .colour = ramp_colour(key.kind, share(static_cast<double>(band) + 0.5))});
            for_each_triangle(kinds, values, [&](const polygon& triangle) {
                polygon piece = clip(clip(triangle, low, 1), high, -1);
                if (!piece.empty()) {
                    piece.push_back(piece.front());
                }
                append(layer, piece);
            });
        }
        return layers;
    }

    /// Streamlines of the cells that rise at the wall (`sense` 1) or sink there (-1), at even steps of flow rate.
    [[nodiscard]] series make_streamlines(double sense, series style) const {
        constexpr int levels = 8;
        const double strongest =
            std::abs(std::ranges::max(fields_->stream_m3_s, {}, [](double value) { return std::abs(value); }));
        for_each_triangle(std::array{furnace::medium_kind::melt}, fields_->stream_m3_s, [&](const polygon& triangle) {
            for (int step = 0; step < levels; ++step) {
                const double level = sense * strongest * (step + 0.5) / levels;
                polygon crossings = clip(triangle, level, sense);
                std::erase_if(crossings, [level](const corner& next) { return next.value != level; });
                append(style, crossings);
            }
        });
        return style;
    }

    /// The borders of the parts of `kinds`.
    [[nodiscard]] series make_outlines(std::span<const furnace::medium_kind> kinds, series style) const {
        const furnace::triangle_mesh& mesh = fields_->mesh;
        mesh.for_each_side([&](std::size_t cell, std::size_t neighbour, const furnace::side_nodes& nodes) {
            if (has_kind(cell, kinds) &&
                (neighbour == furnace::no_index || fields_->cell_media[neighbour] != fields_->cell_media[cell])) {
                append(style, {{mesh.nodes[nodes[0]]}, {mesh.nodes[nodes[1]]}, {mesh.nodes[nodes[2]]}});
            }
        });
        return style;
    }

    [[nodiscard]] series make_interface(series style) const {
        polygon line;
        for (const furnace::point position : fields_->front) {
            line.push_back({position});
        }
        append(style, line);
        return style;
    }

private:
    struct corner {
        furnace::point position{};
        double value = 0;
    };
    using polygon = std::vector<corner>;

    [[nodiscard]] bool has_kind(std::size_t cell, std::span<const furnace::medium_kind> kinds) const {
        return std::ranges::contains(kinds, fields_->cell_kinds[cell]);
    }

    /// Each cell as four linear triangles, less those with a missing value.
    template <std::invocable<const polygon&> Visit>
    void for_each_triangle(std::span<const furnace::medium_kind> kinds, const std::vector<double>& values,
                           const Visit& visit) const {
        for (std::size_t cell = 0; cell < fields_->mesh.cells.size(); ++cell) {
            const auto& nodes = fields_->mesh.cells[cell];
            if (!has_kind(cell, kinds) ||
                std::ranges::any_of(nodes, [&](std::size_t node) { return std::isnan(values[node]); })) {
                continue;
            }
            for (const std::array<std::size_t, 3>& corners :
                 {std::array<std::size_t, 3>{0, 3, 5}, {3, 1, 4}, {5, 4, 2}, {3, 4, 5}}) {
                polygon triangle;
                for (const std::size_t k : corners) {
                    triangle.push_back({fields_->mesh.nodes[nodes[k]], values[nodes[k]]});
                }
                visit(triangle);
            }
        }
    }

    /// The part of a polygon above (`sense` 1) or below (-1) a level, with values linear along its edges.
    [[nodiscard]] static polygon clip(const polygon& subject, double level, double sense) {
        polygon kept;
        for (std::size_t k = 0; k < subject.size(); ++k) {
            const corner& from = subject[k];
            const corner& to = subject[(k + 1) % subject.size()];
            const bool inside = sense * (from.value - level) > 0;
            if (inside) {
                kept.push_back(from);
            }
            if (inside != (sense * (to.value - level) > 0)) {
                kept.push_back(
                    {furnace::interpolate(from.position, to.position, (level - from.value) / (to.value - from.value)),
                     level});
            }
        }
        return kept;
    }

    /// One more stroke of a series.
    static void append(series& layer, const polygon& piece) {
        for (std::size_t k = 0; !piece.empty() && k <= piece.size(); ++k) {
            layer.x.push_back(k < piece.size() ? 1000 * piece[k].position.r : missing);
            layer.y.push_back(k < piece.size() ? 1000 * piece[k].position.z : missing);
        }
    }

    const furnace::field_solution* fields_;
};

} // namespace boule::inline BOULE_ARCH::report
