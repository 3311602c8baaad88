#pragma once

#include <boule/core/config.hpp>

#include <array>
#include <string_view>

// The one list of units: it gives both the conversions and the symbols that mark a row of units.

namespace boule::inline BOULE_ARCH::detail {

struct unit_entry {
    std::string_view spellings;  ///< Each between bars. Case matters, as mW is not MW.
    std::string_view quantity{}; ///< Empty for symbols that are recognised as units but never converted.
    double scale = 1;            ///< value × scale + offset is in the base unit of the quantity.
    double offset = 0;
};

inline constexpr auto known_units = std::to_array<unit_entry>({
    {"|degC|°C|ºC|℃|C|deg C|Deg C|DEG C|DegC|deg_C|° C|celsius|Celsius|", "temperature", 1, 0},
    {"|degF|°F|ºF|℉|F|deg F|Deg F|DEG F|DegF|deg_F|° F|fahrenheit|Fahrenheit|", "temperature", 5.0 / 9, -160.0 / 9},
    {"|K|kelvin|Kelvin|", "temperature", 1, -273.15},
    {"|mg|", "mass", 1e-3},
    {"|g|gm|gram|grams|", "mass", 1},
    {"|kg|Kg|KG|", "mass", 1e3},
    {"|t|", "mass", 1e6},
    {"|lb|lbs|", "mass", 453.59237},
    {"|oz|", "mass", 28.349523125},
    {"|nm|", "length", 1e-6},
    {"|um|µm|μm|", "length", 1e-3},
    {"|mm|", "length", 1},
    {"|cm|", "length", 10},
    {"|m|", "length", 1e3},
    {"|km|", "length", 1e6},
    {"|in|inch|", "length", 25.4},
    {"|us|µs|μs|", "time", 1e-6},
    {"|ms|msec|", "time", 1e-3},
    {"|s|sec|seconds|", "time", 1},
    {"|min|minutes|", "time", 60},
    {"|h|hr|hours|", "time", 3600},
    {"|d|days|", "time", 86400},
    {"|mW|", "power", 1e-3},
    {"|W|Watts|", "power", 1},
    {"|kW|KW|kw|", "power", 1e3},
    {"|MW|", "power", 1e6},
    {"|J|", "energy", 1},
    {"|kJ|", "energy", 1e3},
    {"|kWh|", "energy", 3.6e6},
    {"|Pa|", "pressure", 1},
    {"|hPa|mbar|", "pressure", 100},
    {"|kPa|", "pressure", 1e3},
    {"|MPa|", "pressure", 1e6},
    {"|GPa|", "pressure", 1e9},
    {"|psi|", "pressure", 6894.757293168361},
    {"|bar|", "pressure", 1e5},
    {"|Torr|torr|", "pressure", 101325.0 / 760},
    {"|mV|", "voltage", 1e-3},
    {"|V|Volts|VDC|", "voltage", 1},
    {"|kV|", "voltage", 1e3},
    {"|mA|", "current", 1e-3},
    {"|A|Amps|", "current", 1},
    {"|kA|", "current", 1e3},
    {"|ml|mL|", "volume", 1e-3},
    {"|l|L|", "volume", 1},
    {"|sccm|", "standard flow", 1e-3},
    {"|slm|slpm|SLM|SLPM|", "standard flow", 1},
    {"|Hz|", "frequency", 1},
    {"|kHz|", "frequency", 1e3},
    {"|gauss|", "flux density", 1e-4},
    {"|mT|", "flux density", 1e-3},
    {"|T|", "flux density", 1},
    {"|ppb|", "fraction", 1e-3},
    {"|ppm|", "fraction", 1},
    {"|ppba|", "atomic fraction", 1e-3},
    {"|ppma|", "atomic fraction", 1},
    {"|rpm|RPM|1/min|U/min|min-1|min^-1|min⁻¹|", "rotation", 1},
    {"|ohm|N|mol|u|rad|deg|°|eV|"},
    {"|%|wt%|vol%|at%|a.u.|datetime|"},
});

} // namespace boule::inline BOULE_ARCH::detail
