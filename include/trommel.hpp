// A C++17 wrapper for trommel.h: move-only owners, string_view inputs, results for range-for, and
// trommel::Error for a failed call. It covers what a handler needs; get() gives
// the C handle for the rest.
// Licence: MIT OR Apache-2.0.

#ifndef TROMMEL_HPP
#define TROMMEL_HPP

#include <cstddef>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "trommel.h"

namespace trommel {

// A failed call, one error of a result, or a warning. what() has the carets, if there are any.
class Error : public std::runtime_error {
public:
    explicit Error(std::shared_ptr<const trommel_error> error)
        : std::runtime_error(trommel_error_rendered(error.get())), error_(std::move(error)) {}
    // Takes ownership.
    explicit Error(trommel_error *error) : Error({error, trommel_error_free}) {}

    trommel_status status() const noexcept { return trommel_error_status(get()); }
    trommel_reason reason() const noexcept { return trommel_error_reason(get()); }
    std::string_view code() const noexcept { return trommel_error_code(get()); }
    std::string_view subject() const noexcept { return trommel_error_subject(get()); }
    const trommel_error *get() const noexcept { return error_.get(); }

private:
    std::shared_ptr<const trommel_error> error_;
};

inline trommel_text text(std::string_view view) noexcept { return {view.data(), view.size()}; }
inline std::string_view view(trommel_text text) noexcept { return {text.data, text.length}; }

// Calls a C function, without its last argument, and throws if it fails.
template <class Function, class... Arguments> void call(Function function, Arguments... arguments) {
    trommel_error *error;
    if (function(arguments..., &error) != TROMMEL_OK)
        throw Error(error);
}

namespace detail {

// Calls a C function whose last two parameters are its output and the error.
template <class T, class Function, class... Arguments> T make(Function function, Arguments... arguments) {
    T output{};
    call(function, arguments..., &output);
    return output;
}

template <class T, void (*Free)(T *)> class Owner {
public:
    T *get() const noexcept { return handle_.get(); }

protected:
    explicit Owner(T *handle) noexcept : handle_(handle) {}

private:
    struct Deleter {
        void operator()(T *handle) const noexcept { Free(handle); }
    };
    std::unique_ptr<T, Deleter> handle_;
};

inline std::string take(char *string) {
    return std::unique_ptr<char, void (*)(char *)>(string, trommel_string_free).get();
}

inline std::vector<Error> take(trommel_warnings *warnings) {
    std::shared_ptr<trommel_warnings> list(warnings, trommel_warnings_free);
    std::vector<Error> all;
    for (std::size_t i = 0; i < trommel_warnings_count(warnings); i++)
        all.emplace_back(std::shared_ptr<const trommel_error>(list, trommel_warnings_get(warnings, i)));
    return all;
}

} // namespace detail

// Items that are read from a result one at a time. It lasts as long as that result.
template <class Result, class Item> class Range {
public:
    using Read = Item (*)(const Result *, std::size_t);

    struct iterator {
        using iterator_category = std::input_iterator_tag;
        using value_type = Item;
        using difference_type = std::ptrdiff_t;
        using pointer = void;
        using reference = Item;

        Item operator*() const { return read(result, index); }
        iterator &operator++() noexcept { return ++index, *this; }
        iterator operator++(int) noexcept { return {result, read, index++}; }
        bool operator==(const iterator &other) const noexcept { return index == other.index; }
        bool operator!=(const iterator &other) const noexcept { return index != other.index; }

        const Result *result;
        Read read;
        std::size_t index;
    };

    Range(const Result *result, std::size_t count, Read read) noexcept : end_{result, read, count} {}
    iterator begin() const noexcept { return {end_.result, end_.read, 0}; }
    iterator end() const noexcept { return end_; }
    std::size_t size() const noexcept { return end_.index; }
    bool empty() const noexcept { return size() == 0; }

private:
    iterator end_;
};

// One for each thread. It holds a call's results until its next use.
class Scratch : public detail::Owner<trommel_scratch, trommel_scratch_free> {
public:
    Scratch() : Owner(detail::make<trommel_scratch *>(trommel_scratch_new)) {}
};

class Message : public detail::Owner<trommel_message, trommel_message_free> {
public:
    Message() : Owner(detail::make<trommel_message *>(trommel_message_new)) {}

    Message &clear() noexcept { return trommel_message_clear(get()), *this; }

    // The buffer is borrowed until the message is set again, cleared or destroyed.
    Message &set_mq(const void *md, const void *buffer, std::size_t length) {
        return set(trommel_message_set_mq, md, buffer, length);
    }
    // The body is borrowed too, so a temporary string is refused.
    Message &set_body(std::string_view body) { return set(trommel_message_set_body, body.data(), body.size()); }
    Message &set_body(const char *body) { return set_body(std::string_view(body)); }
    Message &set_body(std::string &&) = delete;

    Message &set_envelope(std::string_view json) { return set(trommel_message_set_envelope, text(json)); }
    Message &set_topic(std::string_view topic) { return set(trommel_message_set_topic, text(topic)); }
    Message &set_queue(std::string_view queue) { return set(trommel_message_set_queue, text(queue)); }
    Message &set_exchange(std::string_view name) { return set(trommel_message_set_exchange, text(name)); }
    Message &set_routing_key(std::string_view key) { return set(trommel_message_set_routing_key, text(key)); }
    Message &set_xi(const trommel_xi &xi) { return set(trommel_message_set_xi, &xi); }
    Message &set_domain(trommel_domain domain) { return set(trommel_message_set_domain, domain); }
    Message &set_model(std::string_view model) { return set(trommel_message_set_model, text(model)); }
    Message &set_retain(bool retain) { return set(trommel_message_set_retain, retain); }

    Message &set_string(std::string_view name, std::string_view value) {
        return set(trommel_message_set_string, text(name), text(value));
    }
    Message &set_integer(std::string_view name, int64_t value) {
        return set(trommel_message_set_integer, text(name), value);
    }
    Message &set_double(std::string_view name, double value) {
        return set(trommel_message_set_double, text(name), value);
    }
    Message &set_boolean(std::string_view name, bool value) {
        return set(trommel_message_set_boolean, text(name), value);
    }

private:
    friend class Replay;
    explicit Message(trommel_message *handle) noexcept : Owner(handle) {}

    template <class Function, class... Arguments> Message &set(Function function, Arguments... arguments) {
        call(function, get(), arguments...);
        return *this;
    }
};

class Selector : public detail::Owner<trommel_selector, trommel_selector_free> {
public:
    explicit Selector(std::string_view source, const trommel_compile_options *options = nullptr)
        : Owner(detail::make<trommel_selector *>(trommel_selector_compile, text(source), options)) {}

    // Throws if the message cannot be read or the evaluation fails.
    trommel_truth evaluate(const Message &message, Scratch &scratch) const {
        return detail::make<trommel_truth>(trommel_selector_evaluate, get(), message.get(), scratch.get());
    }
    bool matches(const Message &message, Scratch &scratch) const {
        return evaluate(message, scratch) == TROMMEL_TRUE;
    }
    std::string explain(const Message &message, trommel_format format = TROMMEL_FORMAT_TEXT) const {
        return detail::take(detail::make<char *>(trommel_selector_explain, get(), message.get(), format));
    }
    std::vector<Error> check(const Message *sample = nullptr) const {
        const trommel_message *handle = sample ? sample->get() : nullptr;
        return detail::take(detail::make<trommel_warnings *>(trommel_selector_check, get(), handle));
    }
};

// The selectors that matched. It lasts until the scratch's next use.
class Matches {
public:
    // A selector that gave no answer.
    struct Failure {
        trommel_match selector;
        Error cause;
    };

    explicit Matches(const trommel_matches *matches) noexcept : matches_(matches) {}
    const trommel_matches *get() const noexcept { return matches_; }

    const trommel_match *begin() const noexcept { return trommel_matches_array(matches_); }
    const trommel_match *end() const noexcept { return begin() + size(); }
    std::size_t size() const noexcept { return trommel_matches_count(matches_); }
    bool empty() const noexcept { return size() == 0; }

    Range<trommel_matches, Failure> failures() const noexcept {
        return {matches_, trommel_matches_failure_count(matches_),
                [](const trommel_matches *matches, std::size_t index) {
                    trommel_error *cause;
                    const trommel_match *selector = trommel_matches_failure(matches, index, &cause);
                    return Failure{*selector, Error(cause)};
                }};
    }

private:
    const trommel_matches *matches_;
};

// Every member may be called by many threads at once.
class Set : public detail::Owner<trommel_set, trommel_set_free> {
public:
    explicit Set(const trommel_settings *settings = nullptr)
        : Owner(detail::make<trommel_set *>(trommel_set_new, settings)) {}

    uint64_t add(std::string_view source, uint64_t user_data = 0,
                 const trommel_compile_options *options = nullptr) {
        return detail::make<uint64_t>(trommel_set_add, get(), text(source), options, user_data);
    }
    void remove(uint64_t id) { call(trommel_set_remove, get(), id); }
    std::size_t size() const noexcept { return trommel_set_count(get()); }

    Matches match(const Message &message, Scratch &scratch) const {
        return Matches(detail::make<const trommel_matches *>(trommel_set_match, get(), message.get(), scratch.get()));
    }
};

// One put, and the descriptor to make it with.
struct Put : trommel_put {
    trommel_mqmd md;
};

// All that is to be put. It lasts as long as its outcome and its message.
class Puts {
public:
    Puts(const trommel_outcome *outcome, const trommel_message *message) noexcept
        : outcome_(outcome), message_(message) {}

    std::size_t size() const noexcept { return trommel_outcome_put_count(outcome_); }
    bool empty() const noexcept { return size() == 0; }
    Range<Puts, Put>::iterator begin() const noexcept { return {this, read, 0}; }
    Range<Puts, Put>::iterator end() const noexcept { return {this, read, size()}; }

private:
    static Put read(const Puts *all, std::size_t index) {
        Put put{};
        put.size = sizeof(trommel_put);
        trommel_mqmd_init(&put.md);
        call(trommel_outcome_put, all->outcome_, index, all->message_, &put, &put.md);
        return put;
    }

    const trommel_outcome *outcome_;
    const trommel_message *message_;
};

// Where a message goes. It lasts until the scratch's next use.
class Outcome {
public:
    explicit Outcome(const trommel_outcome *outcome) noexcept : outcome_(outcome) {}
    const trommel_outcome *get() const noexcept { return outcome_; }

    // `message` is the one that was processed.
    Puts puts(const Message &message) const noexcept { return {outcome_, message.get()}; }
    // One put's bytes, with a header for what was set beside the buffer. `md` gets their descriptor.
    std::string_view put_bytes(std::size_t index, Message &message, void *md) const {
        const void *buffer;
        auto length = detail::make<std::size_t>(trommel_outcome_put_bytes, outcome_, index, message.get(), md, &buffer);
        return {static_cast<const char *>(buffer), length};
    }

    trommel_fate fate() const noexcept { return trommel_outcome_fate(outcome_); }
    // Its texts are empty unless the message is discarded.
    trommel_discarder discarded_by() const {
        trommel_discarder discarder = TROMMEL_INIT(trommel_discarder);
        call(trommel_outcome_discarded_by, outcome_, &discarder);
        return discarder;
    }
    // Its `queue` is empty for a message that is not queued.
    trommel_placement placement() const {
        trommel_placement placement = TROMMEL_INIT(trommel_placement);
        call(trommel_outcome_placement, outcome_, &placement);
        return placement;
    }
    // As a line of `trommel run`.
    std::string json() const { return detail::take(detail::make<char *>(trommel_outcome_json, outcome_)); }
    // The errors that were skipped.
    Range<trommel_outcome, Error> errors() const noexcept {
        return {outcome_, trommel_outcome_error_count(outcome_),
                [](const trommel_outcome *outcome, std::size_t index) {
                    return Error(trommel_outcome_error(outcome, index));
                }};
    }

private:
    const trommel_outcome *outcome_;
};

// Retained publications that are owed to subscribers.
class Replay : public detail::Owner<trommel_replay, trommel_replay_free> {
public:
    // Put the bytes of outcome.put_bytes. The outcome lasts as long as the replay.
    struct Copy {
        Message message;
        Outcome outcome;
    };

    explicit Replay(trommel_replay *replay) noexcept : Owner(replay) {}

    std::size_t size() const noexcept { return trommel_replay_count(get()); }
    Range<trommel_replay, Copy>::iterator begin() const noexcept { return {get(), read, 0}; }
    Range<trommel_replay, Copy>::iterator end() const noexcept { return {get(), read, size()}; }

private:
    static Copy read(const trommel_replay *replay, std::size_t index) {
        trommel_message *message;
        auto outcome = detail::make<const trommel_outcome *>(trommel_replay_get, replay, index, &message);
        return {Message(message), Outcome(outcome)};
    }
};

// Every member may be called by many threads at once.
class Engine : public detail::Owner<trommel_engine, trommel_engine_free> {
public:
    explicit Engine(const trommel_engine_options *options = nullptr)
        : Owner(detail::make<trommel_engine *>(trommel_engine_new, options)) {}
    explicit Engine(const std::string &config_file)
        : Owner(detail::make<trommel_engine *>(trommel_engine_open, config_file.c_str())) {}

    void reload(const trommel_engine_options &options) { call(trommel_engine_reload, get(), &options); }
    void reload(const std::string &config_file) {
        trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
        options.config_file = config_file.c_str();
        reload(options);
    }
    // `entries` is any container of strings.
    template <class Entries = std::vector<std::string_view>>
    void replace_list(std::string_view name, const Entries &entries) {
        std::vector<trommel_text> texts;
        for (const auto &entry : entries)
            texts.push_back(text(entry));
        call(trommel_engine_replace_list, get(), text(name), texts.data(), texts.size());
    }

    std::vector<Error> warnings() const {
        return detail::take(detail::make<trommel_warnings *>(trommel_engine_warnings, get()));
    }
    uint64_t config_hash() const noexcept { return trommel_engine_config_hash(get()); }
    std::string counters_json() const { return detail::take(detail::make<char *>(trommel_engine_counters_json, get())); }

    uint64_t subscribe(const trommel_subscription &subscription) {
        return detail::make<uint64_t>(trommel_engine_subscribe, get(), &subscription);
    }
    uint64_t subscribe(std::string_view name, std::string_view topic, std::string_view selector = {},
                       std::string_view destination = {}) {
        trommel_subscription subscription = TROMMEL_INIT(trommel_subscription);
        subscription.name = text(name);
        subscription.topic = text(topic);
        subscription.selector = text(selector);
        subscription.destination = text(destination);
        return subscribe(subscription);
    }
    void unsubscribe(uint64_t id) { call(trommel_engine_unsubscribe, get(), id); }

    // Throws, with the status TROMMEL_REFUSED, if the message is to be backed out.
    Outcome process(const Message &message, Scratch &scratch) const {
        return Outcome(detail::make<const trommel_outcome *>(trommel_engine_process, get(), message.get(), scratch.get()));
    }
    // Call it after the commit, and then deliver what it returns.
    Replay retain(const Message &message, const Outcome &outcome) {
        call(trommel_engine_retain, get(), message.get(), outcome.get());
        return Replay(detail::make<trommel_replay *>(trommel_engine_replay_missed, get()));
    }
    // What a new subscription is owed.
    Replay replay(uint64_t id) { return Replay(detail::make<trommel_replay *>(trommel_engine_replay, get(), id)); }
    std::string explain(const Message &message) const {
        return detail::take(detail::make<char *>(trommel_engine_explain, get(), message.get()));
    }
};

} // namespace trommel

#endif // TROMMEL_HPP
