// The 30 default rules of payments.py as plain C++, which is what a programmer would write in place
// of a filter engine. The constants are those of `payments.py --rules 30 --seed 1`. Each element is
// looked up once, and nothing is allocated.

#include <bitset>
#include <charconv>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_set>

#include <pugixml.hpp>

namespace {

using Node = pugi::xml_node;
using Text = std::string_view;
using Cents = int64_t;

constexpr size_t kRules = 30;
using Matches = std::bitset<kRules>;  // By the number that ends a subscription's id.

const std::unordered_set<Text> kWatchedAccounts = {
    "DE40268268545780539121", "NL36504517464486078061", "FR74668464726040803665",
    "IT60233691695711409586", "BR68908247213079359155", "ID68468544873950190085",
    "DE93656542107414838000", "CH79852340529359168316", "NL26400125418514600086",
    "CH23684648570735451615", "GB78813008253605106741", "US24684159431203188673",
    "FR14124062909917907750", "DE74453810626479290199", "IT50599814966764258636",
    "DE18257921951499606710", "ES60312969225351357325", "HK86903940648944411912",
    "US56908949615049026162", "GB16640927137542856713", "FR96814888205467050319",
    "IT29671901554161440388", "ES92224644609237906515"};

template <typename... Names>
Node find(Node node, Names... names) {
    ((node = node.child(names)), ...);
    return node;
}

// Empty if the element is missing.
template <typename... Names>
Text text(Node node, Names... names) {
    return find(node, names...).child_value();
}

template <typename... Texts>
bool is_in(Text value, Texts... texts) {
    return ((value == texts) || ...);
}

Text part(Text whole, size_t start, size_t length) {
    return start <= whole.size() ? whole.substr(start, length) : Text();
}

int64_t number(Text digits) {
    int64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto read = std::from_chars(digits.data(), end, value);
    if (read.ec != std::errc() || read.ptr != end) throw std::runtime_error("not a number");
    return value;
}

constexpr Cents units(int64_t whole) { return whole * 100; }

Cents cents(Text amount) {
    const size_t point = amount.find('.');
    if (point == Text::npos) return units(number(amount));
    const Text fraction = amount.substr(point + 1);
    if (fraction.size() > 2) throw std::runtime_error("more than two decimal places");
    const Cents scale = fraction.size() == 1 ? 10 : 1;
    return units(number(amount.substr(0, point))) + number(fraction) * scale;
}

// Since midnight in UTC, from 2026-03-16T18:25:00 with an optional Z or offset.
int64_t seconds_of_day(Text stamp) {
    constexpr int64_t kDay = 24 * 3600;
    const auto at = [&](size_t start) { return number(part(stamp, start, 2)); };
    int64_t seconds = at(11) * 3600 + at(14) * 60 + at(17);
    if (stamp.size() == 25) seconds -= (stamp[19] == '-' ? -1 : 1) * (at(20) * 3600 + at(23) * 60);
    return (seconds + kDay) % kDay;
}

// ASCII and Latin-1, in UTF-8. The result lasts until the next call.
Text upper(Text value) {
    static std::string buffer;
    buffer = value;
    unsigned char before = 0;
    for (char& c : buffer) {
        const unsigned char byte = c;
        const bool is_latin = before == 0xC3 && byte >= 0xA0 && byte <= 0xBE && byte != 0xB7;
        if ((byte >= 'a' && byte <= 'z') || is_latin) c = static_cast<char>(byte - 32);
        before = byte;
    }
    return buffer;
}

bool has_in_order(Text value, Text first, Text second) {
    const size_t at = value.find(first);
    return at != Text::npos && value.find(second, at + first.size()) != Text::npos;
}

Text bic(Node agent) {
    const Node id = agent.child("FinInstnId");
    const Node modern = id.child("BICFI");
    return text(modern ? modern : id.child("BIC"));
}

// What the rules on a whole pacs.008 need to know of its transfers.
struct Totals {
    int64_t count = 0;
    int64_t just_below_limit = 0;
    Cents euros = 0;
    bool all_small_euros = true;
};

void match_transfer(Node transfer, Text group_date, Totals& totals, Matches& matches) {
    const auto note = [&](size_t rule, bool holds) {
        if (holds) matches.set(rule);
    };
    const Node debtor = transfer.child("Dbtr"), creditor = transfer.child("Cdtr");
    const Node amount_element = transfer.child("IntrBkSttlmAmt");
    const Cents amount = cents(text(amount_element));
    const Text currency = amount_element.attribute("Ccy").value();
    const Text from = text(debtor, "PstlAdr", "Ctry"), to = text(creditor, "PstlAdr", "Ctry");
    const Text iban = text(transfer, "CdtrAcct", "Id", "IBAN");
    const bool eur = currency == "EUR", usd = currency == "USD";
    const bool gbp = currency == "GBP", chf = currency == "CHF";

    for (const Text country : {from, to}) {
        note(0, is_in(country, "AE", "MA", "NG", "ID"));
        note(23, is_in(country, "JP", "EG", "NG"));
    }
    for (const Node party : {creditor, debtor}) {
        const Text name = upper(text(party, "Nm"));
        note(2, has_in_order(name, "BORO", "NÉRAVO"));
        note(25, has_in_order(name, "CELE", "JORQUIST"));
    }
    for (const Node line : transfer.child("RmtInf").children("Ustrd")) {
        const Text remark = upper(text(line));
        note(3, remark.find("GOLD COR") != Text::npos);
        note(26, remark.find("FUEL JOR") != Text::npos);
    }
    note(4, eur && amount >= units(1'600'000));
    note(27, gbp && amount >= units(2'900'000));
    note(5, (usd && amount > units(2'300'000)) || (gbp && amount > units(750'000)) ||
                (chf && amount > units(850'000)));
    note(28, (usd && amount > units(1'900'000)) || (gbp && amount > units(2'000'000)) ||
                 (chf && amount > units(1'100'000)));
    note(9, iban.starts_with("SG5"));
    note(10, part(bic(transfer.child("CdtrAgt")), 4, 2) == "JP");
    if (usd) {
        const Node own_date = transfer.child("IntrBkSttlmDt");
        note(13, (own_date ? text(own_date) : group_date) < "2026-03-10");
    }
    note(16, kWatchedAccounts.contains(iban));
    note(18, is_in(to, "EG", "CN", "ZA") && !iban.starts_with(to));
    note(19, from.empty() && amount > units(375'000) && text(transfer, "ChrgBr") != "SLEV");
    note(22, to == "US" && text(transfer, "PmtTpInf", "InstrPrty") == "HIGH");

    totals.count += 1;
    totals.just_below_limit += amount >= units(21'000) && amount <= units(35'000);
    totals.euros += eur ? amount : 0;
    totals.all_small_euros &= eur && amount <= units(75'000);
}

Matches match_pacs(Node content, Text space) {
    Matches matches;
    Totals totals;
    const Node header = content.child("GrpHdr");
    const Text sender = bic(header.child("InstgAgt")), date = text(header, "IntrBkSttlmDt");
    for (const Node transfer : content.children("CdtTrfTxInf"))
        match_transfer(transfer, date, totals, matches);

    matches[7] = part(sender, 4, 2) == "ES" && number(text(header, "NbOfTxs")) != totals.count;
    matches[11] = space.ends_with("pacs.008.001.02") &&
                  is_in(sender, "QCORGB4C", "QCORDE4C", "QALTFR2A");
    matches[12] = text(header, "SttlmInf", "SttlmMtd") == "INGA" &&
                  seconds_of_day(text(header, "CreDtTm")) > 18 * 3600 + 25 * 60;
    matches[17] = sender == "QBREES3B" && totals.all_small_euros;
    matches[20] = totals.just_below_limit >= 2;
    matches[21] = totals.euros > units(2'400'000);
    return matches;
}

Matches match_pain(Node content) {
    Matches matches;
    Cents total = 0;
    for (const Node batch : content.children("PmtInf")) {
        const Text iban = text(batch, "DbtrAcct", "Id", "IBAN");
        if (iban.starts_with("IT")) {
            const Node date = batch.child("ReqdExctnDt"), inner = date.child("Dt");
            if (text(inner ? inner : date) > "2026-03-30") matches.set(14);
        }
        if (iban == "FR37827018424175073401" &&
            is_in(text(batch, "PmtTpInf", "CtgyPurp", "Cd"), "TREA", "LOAN", "TAXS"))
            matches.set(15);
        for (const Node transfer : batch.children("CdtTrfTxInf")) {
            const Text country = text(transfer, "Cdtr", "PstlAdr", "Ctry");
            if (is_in(country, "EG", "BR", "AE", "ZA")) matches.set(1);
            if (is_in(country, "JP", "NG", "CY")) matches.set(24);
            total += cents(text(transfer, "Amt", "InstdAmt"));
        }
    }
    const Node header = content.child("GrpHdr");
    const Cents control_sum = cents(text(header, "CtrlSum"));
    const int64_t count = number(text(header, "NbOfTxs"));
    matches[6] = control_sum > units(2'000'000) && count >= 6;
    matches[29] = control_sum > units(4'300'000) && count >= 4;
    matches[8] = control_sum > units(7400) && control_sum != total;
    return matches;
}

Matches match(Node document) {
    if (const Node pacs = document.child("FIToFICstmrCdtTrf"))
        return match_pacs(pacs, document.attribute("xmlns").value());
    if (const Node pain = document.child("CstmrCdtTrfInitn")) return match_pain(pain);
    return {};
}

}  // namespace

// A bit for each rule that matches. A body that cannot be read ends the program.
extern "C" uint32_t payments_by_hand(const char* body, size_t length) noexcept {
    static thread_local pugi::xml_document document;
    static thread_local std::string buffer;
    buffer.assign(body, length);  // The parser overwrites its input.
    const auto options = pugi::parse_default | pugi::parse_embed_pcdata;
    if (!document.load_buffer_inplace(buffer.data(), length, options, pugi::encoding_utf8))
        std::terminate();
    return static_cast<uint32_t>(match(document.child("Document")).to_ulong());
}
