// What the example leaves out of trommel.hpp.
#include <cstdlib>
#include <iostream>
#include <trommel.hpp>
#include <type_traits>

#define CHECK(condition) ((condition) ? void() : (std::cerr << "failed: " #condition "\n", std::exit(1)))

static_assert(!std::is_copy_constructible_v<trommel::Engine>);
static_assert(std::is_nothrow_move_constructible_v<trommel::Engine>);

template <class Call> trommel_status status_of(Call call) {
    try {
        call();
        return TROMMEL_OK;
    } catch (const trommel::Error &error) {
        return error.status();
    }
}

int main() {
    trommel::Scratch scratch;
    trommel::Message message;
    trommel_mqmd md;
    trommel_mqmd_init(&md);
    message.set_envelope(R"({"topic":"a"})").set_queue("Q").set_integer("n", 1).set_double("x", 0.5);
    message.set_mq(&md, "{", 1).set_domain(TROMMEL_DOMAIN_JSON);

    CHECK(trommel::Selector("n + x = 1.5").explain(message, TROMMEL_FORMAT_JSON).front() == '{');
    CHECK(trommel::Selector("order-type = 1").check(&message).at(0).code() == "hyphenated-name");
    CHECK(status_of([] { trommel::Selector("a =="); }) == TROMMEL_SELECTOR_ERROR);

    trommel::Set moved, set = std::move(moved);
    uint64_t id = set.add("n = 2");
    CHECK(set.size() == 1 && set.match(message, scratch).empty());
    set.remove(id);
    CHECK(status_of([&] { set.remove(id); }) == TROMMEL_NOT_FOUND);
    CHECK(status_of([&] { moved.add("n = 2"); }) == TROMMEL_INVALID_ARGUMENT);

    trommel::Engine engine("examples-c/data/handler.toml");
    id = engine.subscribe("json", "a", "Root.JSON.Data.a = 1");
    CHECK(status_of([&] { engine.process(message, scratch); }) == TROMMEL_REFUSED);
    trommel_engine_options skipping = TROMMEL_INIT(trommel_engine_options);
    skipping.flags = TROMMEL_ENGINE_CONTENT_FILTERING | TROMMEL_ENGINE_SKIP_CONTENT_ERRORS;
    CHECK(status_of([&] { engine.reload(skipping); }) == TROMMEL_INVALID_ARGUMENT);
    skipping.config_text = trommel_str("# no definitions");
    engine.reload(skipping);
    trommel::Outcome outcome = engine.process(message, scratch);
    std::vector<trommel::Error> errors(outcome.errors().begin(), outcome.errors().end());
    CHECK(errors.size() == 1 && errors[0].subject() == "json" && outcome.fate() == TROMMEL_FATE_DISCARDED);
    CHECK(trommel::view(outcome.discarded_by().kind) == "topic object");
    CHECK(engine.explain(message).find("json") != std::string::npos);
    engine.unsubscribe(id);

    trommel::Engine pipeline("examples-c/data/payments.toml");
    message.clear().set_queue("PAYMENTS.IN").set_integer("amount", 50000).set_body("<Payment/>");
    outcome = pipeline.process(message, scratch);
    CHECK(trommel::view(outcome.placement().queue) == "XBT10000" && outcome.fate() == TROMMEL_FATE_DELIVERED);
    std::string queues;
    for (const trommel::Put &put : outcome.puts(message))
        queues += std::string(trommel::view(put.queue)) + ' ';
    CHECK(queues == "DESK.LARGE AUDIT.PAYMENTS ");
    CHECK(trommel::Selector("n = 1").evaluate(message.clear(), scratch) == TROMMEL_UNKNOWN);

    trommel::Engine hub("examples-c/data/hub/hub.toml");
    auto is_held = [&] {
        message.clear().set_queue("PAYMENTS.IN").set_model("mt").set_body(":20:A\n:59:/XX01\nNAME\n");
        return hub.process(message, scratch).json().find(R"("for":"watched","queue":"HOLD")") != std::string::npos;
    };
    uint64_t hash = hub.config_hash();
    CHECK(!is_held() && hub.warnings().empty());
    hub.replace_list("watched", {"XX01", "XX02"});
    CHECK(is_held() && hub.config_hash() != hash);
    CHECK(status_of([&] { hub.replace_list("watched", std::vector<std::string>()); }) == TROMMEL_REFUSED);
    CHECK(status_of([&] { hub.replace_list("wached", {"XX03"}); }) == TROMMEL_NOT_FOUND);
    CHECK(is_held());
    hub.reload("examples-c/data/hub/hub.toml");
    CHECK(!is_held() && hub.config_hash() == hash);
    CHECK(hub.counters_json().find(R"("messages":4)") != std::string::npos);

    trommel::Engine prices;
    message.clear().set_topic("prices/eur").set_retain(true).set_body("1.08");
    CHECK(prices.retain(message, prices.process(message, scratch)).size() == 0);
    queues.clear();
    for (const trommel::Replay::Copy &copy : prices.replay(prices.subscribe("late", "prices/#", "", "DESK.IN")))
        for (const trommel::Put &put : copy.outcome.puts(copy.message))
            queues += trommel::view(put.queue);
    CHECK(queues == "DESK.IN");
    std::cout << "ok\n";
}
