#include "../command.hpp"
#include "../shared/devices.hpp"
#include "../shared/status_line.hpp"

#include <boule/crystal/any_sensor.hpp>
#include <boule/devices/config/configuration.hpp>
#include <boule/devices/config/resolve_live_options.hpp>
#include <boule/devices/live_sensor.hpp>
#include <boule/io/export/output_files.hpp>
#include <boule/io/sensor_file.hpp>
#include <boule/text/parse_number.hpp>
#ifdef BOULE_WITH_MODBUS
#include <boule/devices/modbus_server.hpp>
#endif

#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include <unistd.h>

namespace boule::cli::sensor_run_command {

/// A copy of the section `key`, for options to be laid over; empty if the configuration has none.
state copy_section(const invocation& call, const state& configuration, std::string_view key) {
    const state* section = configuration.find(key);
    require<invalid_data>(section == nullptr || section->holds() == state::shape::record, call.text("--config"), ": ",
                          key, ": it must be an object in braces");
    return section == nullptr ? state() : *section;
}

/// The file of --config, or what --replay stands for, with the other options laid over it.
state configuration_of(const invocation& call) {
    state configuration;
    if (call.has("--replay")) {
        state source = state().set("type", "replay").set("path", call.text("--replay"));
        if (call.has("--time")) {
            source.set("time", call.text("--time"));
        }
        if (call.has("--lot-name")) {
            source.set("lot", call.text("--lot-name"));
        }
        configuration.set("pace", 0).set("devices", std::array{source});
    } else {
        require(!call.has("--time") && !call.has("--lot-name"), "--time and --lot-name go with --replay");
        configuration = invocation::read_json(call.text("--config"));
        require<invalid_data>(configuration.holds() == state::shape::record, call.text("--config"),
                              ": it must be an object in braces");
    }
    if (call.has("--pace")) {
        const double pace = call.number("--pace", at_least(0));
        require(pace == 0 || pace >= 1e-3, "--pace is ", pace, "; it must be 0 or at least 0.001");
        configuration.set("pace", pace);
    }
    if (call.has("--interval")) {
        configuration.set("coverage", call.number("--interval", above(0).below(1)));
    }
    if (call.has("--log")) {
        configuration.set("log", std::filesystem::absolute(call.text("--log")).string());
    }
    if (call.has("--modbus-server")) {
        const tcp_endpoint endpoint =
            parse_tcp_endpoint("--modbus-server", call.text("--modbus-server"), {.address = ""});
        state server = copy_section(call, configuration, "modbus_server").set("port", endpoint.port);
        configuration.set("modbus_server", endpoint.address.empty() ? server : server.set("address", endpoint.address));
    }
    return configuration;
}

/// Lays `INPUT[=LOW:HIGH[:RATE]]` over the advised input of that name, which is added if it is absent. An empty number
/// keeps its value.
void apply_advise_flag(std::string_view text, std::vector<advised_input>& inputs) {
    const std::size_t equals = text.find('=');
    const std::string name(trimmed(text.substr(0, equals)));
    const auto found = std::ranges::find(inputs, name, &advised_input::name);
    advised_input& input = found == inputs.end() ? inputs.emplace_back(name) : *found;
    std::string_view numbers = equals == std::string_view::npos ? ":" : text.substr(equals + 1);
    const auto colon_count = std::ranges::count(numbers, ':');
    bool is_valid = !name.empty() && (colon_count == 1 || colon_count == 2);
    for (std::optional<double>* limit : {&input.low, &input.high, &input.max_rate}) {
        const std::string_view number = numbers.substr(0, numbers.find(':'));
        numbers.remove_prefix(std::min(number.size() + 1, numbers.size()));
        if (!number.empty()) {
            *limit = parse_number(number, decimal_mark::point);
            is_valid = is_valid && limit->has_value();
        }
    }
    require(is_valid, "--advise is ", text, "; expected INPUT or INPUT=LOW:HIGH[:RATE], where a number may be empty");
}

/// Lays the options of the forecast and of advice over the plan. Returns false if there are none.
bool apply_forecast_and_advice_flags(const invocation& call, run_plan& plan) {
    if (call.has("--ahead")) {
        plan.live.ahead = call.number("--ahead", at_least(0));
    }
    if (call.has("--plan")) {
        plan.plan_path = call.text("--plan");
    }
    if (!call.has("--cone") && !call.has("--target") && !call.has("--advise")) {
        return call.has("--ahead") || call.has("--plan");
    }
    require(!call.has("--cone") || !call.has("--target"), "give either --cone or --target");
    advice_settings& advice = plan.advice ? *plan.advice : plan.advice.emplace();
    if (call.has("--cone")) {
        advice.cone = with_fields(advice.cone.value_or(cone_options{}), call.assignments("--cone"));
    } else if (call.has("--target")) {
        advice.cone.reset();
        advice.target_path = call.text("--target");
    }
    for (const std::string& text : call.texts("--advise")) {
        apply_advise_flag(text, advice.options.advisor.inputs);
    }
    return true;
}

/// Reads the plan's tables into its live options, and checks those against the sensor.
void load_live_options(invocation& call, const any_sensor& sensor, run_plan& plan) {
    std::vector<diagnostic> notes;
    plan.live =
        resolve_live_options(plan, sensor.record(), [&](const std::string& path) { return call.read(path); }, notes);
    call.report_notes(notes);
    if (plan.live.ahead) {
        sensor.check_horizon(*plan.live.ahead);
    }
    if (plan.live.advice) {
        std::ignore = predictive_advisor(sensor, plan.live.advice->target, plan.live.advice->advisor);
    }
}

/// A plan on another clock than the samples' would be ignored in silence.
void note_distant_plan(invocation& call, const input_plan& plan, double sample_time) {
    const value_range times = plan.get_time_range();
    if (plan.get_channel_count() > 0 && std::max(times.low - sample_time, sample_time - times.high) > 86400) {
        call.note(concat("The plan covers ", times.low, " to ", times.high, " s, but the first estimate is at ",
                         sample_time, " s. Its times must be on the clock of the printed lines."));
    }
}

/// Returns how many channels gave no good reading.
template <SampleFeed Feed>
std::size_t check(invocation& call, const any_sensor& sensor, Feed& feed) {
    const channel_binding binding(sensor.channels(), feed.channels());
    std::ranges::for_each(binding.notes(), [&](const std::string& note) { call.note(note); });
    const std::vector<reading> readings = first_readings(feed, invocation::interrupted);
    text_rows rows{{"channel", "value", "unit", "quality", "detail"}};
    std::vector<state> records;
    for (std::size_t i = 0; i < readings.size(); ++i) {
        const auto& [name, unit] = feed.channels()[i];
        const std::string grade(name_of(readings[i].quality));
        const std::string detail(readings[i].detail.view());
        rows.push_back({name, rounded_text(readings[i].value, 7), unit, grade, detail});
        state record = state().set("name", name).set("value", readings[i].value).set("unit", unit);
        records.push_back(record.set("quality", grade).set("detail", detail));
    }
    call.print(rows);
    if (call.json()) {
        call.stream(state().set("channels", records));
    }
    return readings.size() - static_cast<std::size_t>(std::ranges::count(readings, quality::good, &reading::quality));
}

/// SIGTERM must end a write to a reader that stalls.
void prepare_signals() {
    static_cast<void>(invocation::interrupted());
    for (const int number : {SIGINT, SIGTERM}) {
        struct sigaction action{};
        ::sigaction(number, nullptr, &action);
        action.sa_flags &= ~SA_RESTART;
        ::sigaction(number, &action, nullptr);
    }
}

/// Starts the plan's Modbus server, if it has one, and returns a function that owns it and publishes to it.
std::function<void(const live_estimate&)> start_server([[maybe_unused]] invocation& call, const run_plan& plan) {
    if (!plan.server) {
        return [](const live_estimate& /*estimate*/) {};
    }
#ifdef BOULE_WITH_MODBUS
    const auto server = std::make_shared<modbus_server<>>(*plan.server);
    call.note(concat("Serving read-only Modbus TCP registers on ", server->get_endpoint().to_string(), "."));
    if (call.has("--replay") && !call.has("--pace")) {
        call.note("The replay runs at full speed, and the server ends with it; --pace 1 plays it in real time.");
    }
    return [server](const live_estimate& estimate) { server->publish(estimate); };
#else
    fail<invalid_data>("the Modbus server needs libmodbus (Debian: libmodbus-dev), which this build lacks; install it "
                       "and build again");
#endif
}

template <SampleFeed Feed>
void estimate(invocation& call, const any_sensor& sensor, const run_plan& plan, Feed& feed) {
    const auto publish = start_server(call, plan); // first, so that a port in use leaves the log untouched
    live_sensor live(sensor, feed.channels(), plan.live);
    std::ranges::for_each(live.notes(), [&](const std::string& note) { call.note(note); });
    status_line status(sensor.output());
    const bool lines = call.json() || !status.visible() || ::isatty(STDOUT_FILENO) == 0;
    bool log_failing = false;
    bool estimated = false;
    live.run(feed, invocation::interrupted, [&](const live_estimate& next) {
        publish(next);
        log_failing = next.log_failing;
        if (!std::isnan(next.value) && !estimated) {
            note_distant_plan(call, plan.live.plan, next.time);
        }
        estimated = estimated || !std::isnan(next.value);
        if (next.starts_lot && !live.get_log_name().empty()) {
            call.note(concat("A new lot starts at ", next.time, " s. Its log is ", live.get_log_name(), "."));
        }
        if (lines) {
            call.stream(next.save());
        }
        if (!lines || ::isatty(STDOUT_FILENO) == 0) {
            status.show(next);
        }
    });
    require<invalid_data>(!log_failing, plan.live.log.string(), ": the last rows could not be written");
    if (!estimated && !invocation::interrupted()) {
        call.note(concat(
            "No estimate was made. One needs ", sensor.warm_up(), " samples ", sensor.period(),
            " s apart, newer than the last row of any log. A clock that is not in seconds must state its unit."));
    }
}

/// Refuses a log that one of the configuration's devices reads.
void check_log(invocation& call, const state& configuration, const std::filesystem::path& log_path) {
    namespace fs = std::filesystem;
    output_files& outputs = call.get_outputs();
    if (!log_path.empty() && !call.has("--log") && !call.has("--check")) {
        outputs.add_file(log_path, output_kind::log);
    }
    outputs.add_input("/dev/stdin");
    for (const state& device_settings : configuration.find("devices")->items()) {
        if (const state* source = device_settings.find("path")) {
            const fs::path path = fs::path(call.text("--config")).parent_path() / source->text();
            outputs.add_input(path);
            std::error_code ignored;
            for (const fs::directory_entry& file : fs::directory_iterator(path, ignored)) {
                outputs.add_input(file.path());
            }
        }
    }
    outputs.check();
}

void run(invocation& call) {
    require(call.has("--config") != call.has("--replay"), "give either --config or --replay");
    prepare_signals();
    const state configuration = configuration_of(call);
    const any_sensor sensor = load_sensor(call.text("MODEL"));
    const std::filesystem::path file = call.text("--config");
    if (!sensor.grid().clocked && !file.empty() && configuration.find("period") == nullptr) {
        call.note(
            "The model was fitted on lots without a clock; \"period\" gives the seconds between samples, else 1.");
    }
    const std::string origin = file.empty() ? "--replay" : file.string();
    std::size_t failed = 0;
    // An invalid option that no flag can have set is a fault of the file.
    const auto report_as_file_error = [&](const auto& action) {
        try {
            return action();
        } catch (const invalid_option& problem) {
            const std::string_view message = problem.what();
            fail<invalid_data>(message.starts_with(origin) ? "" : origin + ": ", problem);
        }
    };
    run_plan plan = report_as_file_error([&] {
        return plan_run(configuration, origin, all_devices(),
                        {sensor.channels(), sensor.layout(), sensor.period(), file.parent_path(), call.reading()});
    });
    if (apply_forecast_and_advice_flags(call, plan)) {
        load_live_options(call, sensor, plan);
    } else {
        report_as_file_error([&] { load_live_options(call, sensor, plan); });
    }
    report_as_file_error([&] {
        check_log(call, configuration, plan.live.log);
        plan.with_feed([&](auto& feed) {
            if (call.has("--check")) {
                failed = check(call, sensor, feed);
            } else {
                estimate(call, sensor, plan, feed);
            }
        });
    });
    if (failed > 0) {
        call.note(concat(format_count(failed, "channel"), " gave no good reading."));
        std::exit(EXIT_FAILURE); // an exception would print a second JSON object after the report
    }
}

const registration entry(
    {.name = "sensor run",
     .help = "Run a soft sensor live on a furnace's instruments, or on a replayed log",
     .example = "boule sensor run sensor.json --config furnace.json --log lot_9.csv",
     .options = {{.name = "MODEL", .help = "A file from sensor fit", .required = true},
                 {.name = "--config", .value = "F", .help = "The devices, as docs/tool/sensor-run.md describes"},
                 {.name = "--replay", .value = "LOT", .help = "Play a log in place of devices"},
                 {.name = "--check", .help = "Print one reading of each channel, and end"},
                 {.name = "--log",
                  .value = "F",
                  .help = "Record the readings here, continuing the file",
                  .writes = output_kind::log},
                 {.name = "--interval", .value = "SHARE", .help = "The interval's coverage", .fallback = "0.9"},
                 {.name = "--ahead", .value = "SECONDS", .help = "Add a forecast so far ahead, with its interval"},
                 {.name = "--plan", .value = "FILE", .help = "Planned set points for the forecast, by time"},
                 {.name = "--cone",
                  .value = "KEY=VALUE",
                  .help = "Advise towards a cone: start_diameter, end_diameter, length or half_angle_deg, start_length",
                  .repeats = true},
                 {.name = "--target",
                  .value = "FILE",
                  .help = "Advise towards a table of the output against the length"},
                 {.name = "--advise",
                  .value = "INPUT=LOW:HIGH[:RATE]",
                  .help = "An input to advise on, with limits of its value and its change per second",
                  .repeats = true},
                 {.name = "--modbus-server",
                  .value = "[ADDRESS:]PORT",
                  .help = "Serve the output as read-only Modbus TCP registers, by default on loopback"},
                 {.name = "--pace", .value = "X", .help = "Times real time; 0, a replay's default, is full speed"},
                 {.name = "--time", .value = "COL", .help = "The replayed log's clock, if not the one fitted on"},
                 {.name = "--lot-name", .value = "NAME", .help = "The lot to replay from a file of several"}},
     .run = run});

} // namespace boule::cli::sensor_run_command
