#include "../shared/sensor.hpp"

#include <boule/crystal/materials.hpp>
#include <boule/crystal/weighed_diameter.hpp>
#include <boule/io/lots/weighing.hpp>

#include <vector>

namespace boule::cli::diameter_command {

weighing_options options_of(invocation& call) {
    weighing_options options{.lift_share = call.number("--lift-share", at_least(0).at_most(1)),
                             .smoothing_mm = call.number("--smoothing", at_least(0.05).at_most(1e4))};
    if (call.has("--crucible-diameter")) {
        options.crucible_diameter_mm = call.number("--crucible-diameter", at_least(1).at_most(1e4));
    } else {
        require(!call.has("--lift-share"), "--lift-share needs --crucible-diameter");
        call.note("The melt level is taken to stand still. If it falls, give --crucible-diameter.");
    }
    return options;
}

void run(invocation& call) {
    const crystal_material material = with_fields(material_named(call.text("--material")), call.assignments("--set"));
    const weighing_options options = options_of(call);
    const std::vector<lot_table> lots = read_lot_tables(call, {call.text("LOT")});
    call.check_outputs();
    const table result = diameter_table(lots, material, growth_columns_of(call), call.text("--time"), options);
    show_notes(call, format_notes(result.notes));
    call.emit(result);
}

const registration entry(
    {.name = "diameter",
     .help = "Work out a crystal's diameter from its weight and length, with no training",
     .example = "boule diameter run.csv --material ge --crucible-diameter 200",
     .options = role_options(
         {.name = "LOT", .help = "A log, or a folder with a file a device", .required = true},
         {{.name = "--material", .value = "M", .help = "si, ge or gaas", .required = true},
          {.name = "--crucible-diameter", .value = "MM", .help = "Allows for the falling melt level"},
          {.name = "--lift-share", .value = "X", .help = "The share of that fall made up by lift", .fallback = "0"},
          {.name = "--smoothing", .value = "MM", .help = "The length to smooth over", .fallback = "3"},
          {.name = "--set", .value = "KEY=VALUE", .help = "A property of the material", .repeats = true},
          {.name = "--out", .value = "F", .help = "Write the table to a file", .writes = output_kind::table}}),
     .run = run});

} // namespace boule::cli::diameter_command
