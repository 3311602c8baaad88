#pragma once

#include <boule/core/error.hpp>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A pool of threads for loops. Loops may nest: a thread that is idle, or waits for its own loop, helps with inner
/// ones.
class executor {
public:
    /// `threads` counts the calling thread; 0 means one for each core, or as many as the system can start. Throws
    /// invalid_option if an explicit number cannot be started.
    explicit executor(std::size_t threads = 0) : executor(without_workers{}) {
        require(threads <= 1024, "threads is ", threads, "; it must be at most 1024");
        const std::size_t count = threads > 0 ? threads : std::thread::hardware_concurrency();
        try {
            for (std::size_t i = 1; i < count; ++i) {
                workers_.emplace_back([this] {
                    std::unique_lock lock(mutex_);
                    work_until(lock, 0, [this] { return stopping_; });
                });
            }
        } catch (const std::system_error& failure) {
            require(threads == 0, "threads is ", threads, ", but the system could start only ", workers_.size() + 1,
                    ": ", failure.what());
        }
    }

    executor(const executor&) = delete;
    executor(executor&&) = delete;
    executor& operator=(const executor&) = delete;
    executor& operator=(executor&&) = delete;

    ~executor() {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
            announce();
        }
        for (std::thread& worker : workers_) {
            worker.join();
        }
    }

    [[nodiscard]] std::size_t threads() const { return workers_.size() + 1; }

    /// Calls body(0) .. body(count - 1) and waits. After a throw no further index starts, and the exception of the
    /// lowest index is rethrown, as it would be on one thread.
    void for_each(std::size_t count, const std::function<void(std::size_t)>& body) {
        std::unique_lock lock(mutex_);
        loop own{.body = &body, .count = count, .serial = ++loops_started_};
        loops_.push_back(&own);
        announce();
        while (own.next < own.count) {
            run_next(lock, own);
        }
        std::erase(loops_, &own);
        work_until(lock, own.serial, [&own] { return own.running == 0; });
        if (own.failure) {
            std::rethrow_exception(own.failure);
        }
    }

private:
    /// Once this constructor has returned, an exception runs the destructor, which joins the workers that did start.
    struct without_workers {};
    explicit executor(without_workers /*tag*/) {}

    struct loop {
        const std::function<void(std::size_t)>* body = nullptr;
        std::size_t count = 0;
        std::size_t serial = 0;
        std::size_t next = 0;
        std::size_t running = 0;
        std::size_t failed_index = 0;
        std::exception_ptr failure{};
    };

    void announce() {
        ++changes_;
        changed_.notify_all();
    }

    void run_next(std::unique_lock<std::mutex>& lock, loop& job) {
        const std::size_t index = job.next++;
        ++job.running;
        lock.unlock();
        std::exception_ptr failure;
        try {
            (*job.body)(index);
        } catch (...) {
            failure = std::current_exception();
        }
        lock.lock();
        if (failure && (!job.failure || index < job.failed_index)) {
            job.failure = failure;
            job.failed_index = index;
            job.next = job.count;
        }
        if (--job.running == 0) {
            announce();
        }
    }

    /// Helps only with loops newer than `serial`: an outer loop's long task would keep a waiting caller from returning.
    template <class Done>
    void work_until(std::unique_lock<std::mutex>& lock, std::size_t serial, Done done) {
        while (!done()) {
            const auto open = std::ranges::find_if(
                loops_, [serial](const loop* job) { return job->serial > serial && job->next < job->count; });
            if (open != loops_.end()) {
                run_next(lock, **open);
            } else {
                await_change(lock);
            }
        }
    }

    /// Polls briefly before sleeping, since waking a thread takes longer than a short loop's task.
    void await_change(std::unique_lock<std::mutex>& lock) {
        const std::size_t seen = changes_;
        lock.unlock();
        for (int poll = 0; poll < 200 && changes_ == seen; ++poll) {
            std::this_thread::yield();
        }
        lock.lock();
        changed_.wait(lock, [&] { return changes_ != seen; });
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<std::size_t> changes_ = 0;
    std::vector<loop*> loops_;
    std::size_t loops_started_ = 0;
    bool stopping_ = false;
    std::vector<std::thread> workers_;
};

} // namespace boule::inline BOULE_ARCH
