// The three levels through trommel.hpp.  c++ -std=c++17 wrapper.cpp $(pkg-config --cflags --libs trommel)
#include <iostream>
#include <trommel.hpp>

int main() {
    trommel::Scratch scratch;
    trommel::Message payment;
    payment.set_topic("payments/sepa/de").set_string("region", "EU").set_boolean("urgent", false);
    payment.set_body("<Payment><Amount>1250.50</Amount><Fee>n/a</Fee></Payment>");

    trommel::Selector large("Body.Payment.Amount > 1000");
    std::cout << "large: " << std::boolalpha << large.matches(payment, scratch) << '\n';

    trommel::Set set;
    set.add("region = 'EU'", 1);
    set.add("urgent", 2);
    set.add("Body.Payment.Fee > 0", 3);
    trommel::Matches matches = set.match(payment, scratch);
    for (const trommel_match &match : matches)
        std::cout << "selector " << match.user_data << " matches\n";
    for (const auto &[selector, cause] : matches.failures())
        std::cout << "selector " << selector.user_data << " is undecided: " << cause.reason() << '\n';

    payment.set_queue("PAYMENTS.IN");
    trommel::Engine engine;
    engine.subscribe("audit", "payments/#");
    engine.subscribe("eu-desk", "payments/sepa/+", "region = 'EU' AND NOT urgent");
    for (const trommel::Put &put : engine.process(payment, scratch).puts(payment))
        std::cout << "deliver to " << trommel::view(put.queue) << '\n';

    try {
        engine.subscribe("large", "payments/#", "Body.Payment.Amount > 1000");
    } catch (const trommel::Error &error) {
        std::cout << "a content filter is refused: " << trommel_reason_name(error.reason()) << '\n';
    }
}
