#include "fakes.hpp"

#include <boule/devices/combined.hpp>
#include <boule/devices/paced.hpp>
#include <boule/devices/runtime/stamped_feed.hpp>
#include <boule/devices/station.hpp>

#include <doctest/doctest.h>

#include <atomic>
#include <future>
#include <memory>
#include <vector>

namespace boule::test::feed_tests {

bool never() { return false; }

scripted_adapter constant(const char* name, double value) {
    return {{{name}}, [value](double now, std::span<reading> out) { out[0] = {value, now}; }};
}

scripted_adapter unplugged(const char* name) {
    return {{{name}}, [](double, std::span<reading>) { throw link_failure(quality::disconnected, "unplugged"); }};
}

TEST_CASE("combined adapters keep their order, and fail only together") {
    combined some(unplugged("a"), constant("b", 2));
    std::vector<reading> readings(2);
    CHECK(try_read(some, 0, readings));
    CHECK(readings[0].detail.view() == "unplugged");
    CHECK(readings[1].value == 2);
    combined none(unplugged("a"), unplugged("b"));
    CHECK_FALSE(try_read(none, 0, readings));
}

TEST_CASE("a combined adapter's readings are stamped after the previous adapter's timeout") {
    const scripted_adapter timing_out{{{"a"}}, [](double, std::span<reading>) {
                                          std::this_thread::sleep_for(std::chrono::milliseconds(20));
                                          throw link_failure(quality::silent, "timeout");
                                      }};
    combined both(timing_out, constant("b", 2));
    CHECK(read_once(both, 100)[1].time > 100.019);
}

/// Keeps the clock moving until the station gives a sample.
live_sample next_of(station<manual_clock>& feed, const manual_clock& clock) {
    live_sample sample;
    auto done = std::async(std::launch::async, [&] { return feed.next(sample, never); });
    while (done.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
        clock.advance(0.5);
    }
    REQUIRE(done.get());
    return sample;
}

TEST_CASE("a device that blocks holds up neither the other nor the samples") {
    const auto released = std::make_shared<std::atomic<bool>>(false);
    const scripted_adapter blocked{{{"slow"}}, [released](double now, std::span<reading> out) {
                                       wait_until([&] { return released->load(); });
                                       out[0] = {1, now};
                                   }};
    const manual_clock clock;
    station feed(devices_of(blocked, constant("fast", 2)), 2, {}, clock);
    CHECK(wait_until([&] {
        const live_sample sample = next_of(feed, clock);
        return sample.readings[0].quality == quality::silent && sample.readings[1].value == 2;
    }));
    *released = true;
    CHECK(wait_until([&] { return next_of(feed, clock).readings[0].value == 1; }));
}

TEST_CASE("samples stay on the grid through a jump of the calendar, and missed ones are not made up") {
    const manual_clock clock;
    station feed(devices_of(constant("a", 1)), 2, {}, clock);
    const double first = next_of(feed, clock).time;
    const double began = clock.now();
    clock.set_calendar(clock.calendar() - 3600);
    clock.advance(100);
    live_sample sample;
    REQUIRE(feed.next(sample, never));
    CHECK(sample.after_missed);
    CHECK(sample.time >= first + 100);
    CHECK(sample.time <= began + 100);
    CHECK(std::fmod(sample.time, 2) == 0);
    CHECK_FALSE(feed.next(sample, [] { return true; }));
}

TEST_CASE("a failing device is tried again after pauses that double up to a limit") {
    std::vector<double> tried;
    std::promise<void> enough;
    const scripted_adapter flaky{{{"a"}}, [&](double now, std::span<reading> out) {
                                     if (tried.size() < 9) {
                                         tried.push_back(now);
                                         if (tried.size() == 9) {
                                             enough.set_value();
                                         } else if (tried.size() != 7) {
                                             throw link_failure(quality::silent, "");
                                         }
                                     }
                                     out[0] = {1, now};
                                 }};
    {
        const poller thread({flaky, {.interval = 0.25, .first_retry = 1, .longest_retry = 10}},
                            std::make_shared<sampler>(flaky.channels(), 2), 0, hurried_clock{});
        enough.get_future().wait();
    }
    CHECK(tried == std::vector<double>{0, 1, 3, 7, 15, 25, 35, 35.25, 36.25});
}

/// Rows whose value is their stamp; a NaN is a read that brings nothing and takes a second.
scripted_adapter rows_at(std::vector<double> stamps, const manual_clock& clock,
                         read_timing pace = read_timing::stamped) {
    return {{{"a"}},
            [stamps = std::move(stamps), clock, next = std::size_t{0}](double, std::span<reading> out) mutable {
                const double stamp = stamps.at(next++);
                clock.advance(std::isnan(stamp) ? 1 : 0);
                out[0] = std::isnan(stamp) ? no_reading() : reading{stamp, stamp};
            },
            pace};
}

TEST_CASE("a source whose clock is set back is flagged, and its time goes on") {
    const manual_clock clock;
    stamped_feed feed({rows_at({7200, 7202, 7201, 3604, 3606}, clock)}, 2, {}, clock);
    live_sample sample;
    for (const double time : {7200, 7202, 7202, 7204, 7206}) {
        REQUIRE(feed.next(sample, never));
        CHECK(sample.time == time);
        CHECK(sample.readings[0].quality == (time == 7204 ? quality::clock_jump : quality::good));
    }
}

TEST_CASE("a stamped source that falls silent gives a notice each period") {
    const manual_clock clock;
    std::vector<double> stamps(12, missing);
    stamps.front() = 0;
    stamps.back() = 2;
    stamped_feed feed({rows_at(stamps, clock)}, 2, {}, clock);
    live_sample sample;
    for (const auto& [now, notice] : {std::pair{0, false}, {7, true}, {10, true}, {10, false}}) {
        REQUIRE(feed.next(sample, never));
        CHECK(clock.now() == now);
        CHECK(sample.notice == notice);
        CHECK(sample.readings[0].quality == (sample.notice ? quality::silent : quality::good));
    }
}

TEST_CASE("a recording continues after the rows that an earlier run has had") {
    const manual_clock clock;
    stamped_feed feed({rows_at({0, 2, 4}, clock, read_timing::recorded)}, 2, {}, clock);
    feed.continue_from(2, 0);
    CHECK(first_readings(feed, never)[0].value == 4);
}

TEST_CASE("paced rows come when the clock reaches them") {
    const hurried_clock clock;
    stamped_feed feed({paced(rows_at({100, 102, 107}, clock), clock)}, 2, {}, clock);
    live_sample sample;
    for (const double now : {0, 2, 7}) {
        REQUIRE(feed.next(sample, never));
        CHECK(clock.now() == now);
        CHECK(sample.time == 100 + now);
    }
}

} // namespace boule::test::feed_tests
