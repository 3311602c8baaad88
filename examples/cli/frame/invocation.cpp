// The life of one run: its checks, threads, progress and interruption.

#include "frame.hpp"
#include "progress_bar.hpp"

#include <boule/io/export/output_files.hpp>

#include <atomic>
#include <csignal>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace boule::cli {

namespace interrupts {

std::atomic<bool> arrived = false;

/// The first signal asks the work to stop; a second ends the process.
void handle(int signal) {
    arrived = true;
    std::signal(signal, SIG_DFL);
}

bool listen() {
    std::signal(SIGINT, handle);
    std::signal(SIGTERM, handle);
    return true;
}

} // namespace interrupts

invocation::invocation(const command& entry, arguments parsed)
    : entry_(&entry), arguments_(std::move(parsed)), bar_(std::make_unique<progress_bar>()),
      outputs_(std::make_unique<output_files>(output_options{.overwrite = has("--overwrite")})) {}

invocation::~invocation() { bar_->clear(); }

bool invocation::interrupted() {
    static const bool listening = interrupts::listen();
    return listening && interrupts::arrived;
}

fit_context invocation::context() {
    check_outputs();
    if (!executor_) {
        executor_ = std::make_unique<executor>(has("--threads") ? count("--threads") : 0);
    }
    if (interrupted()) {
        throw cancelled();
    }
    const auto show = [bar = bar_.get()](const progress& event) {
        bar->update(event);
        return !interrupted();
    };
    return {.executor = executor_.get(), .on_progress = show, .seed = get_seed()};
}

void execute(const command& entry, invocation::arguments parsed) {
    invocation call(entry, std::move(parsed));
    static_cast<void>(call.get_seed());
    static_cast<void>(call.reading());
    if (call.has("--threads")) {
        static_cast<void>(call.count("--threads", at_least(0).at_most(1024)));
    }
    call.declare_files();
    entry.run(call);
    call.bar_->clear();
    if (call.json() && !call.streamed_) {
        print_json(call.result);
    }
}

} // namespace boule::cli
