// The fastest parsers of XML and JSON, which only parse.

#include <cstddef>

#include <pugixml.hpp>
#include <simdjson.h>

static_assert(simdjson::SIMDJSON_PADDING <= 64, "see PADDING in parsers.rs");

extern "C" {

bool pugixml_parse(const char *body, std::size_t length) noexcept {
    static thread_local pugi::xml_document document;
    return document.load_buffer(body, length);
}

// The body is followed by padding, which spares simdjson a copy.
bool simdjson_parse(const char *body, std::size_t length) noexcept {
    static thread_local simdjson::dom::parser parser = [] {
        // trommel uses nothing wider than AVX2 either.
        auto avx2 = simdjson::get_available_implementations()["haswell"];
        if (avx2 && avx2->supported_by_runtime_system()) simdjson::get_active_implementation() = avx2;
        return simdjson::dom::parser();
    }();
    return !parser.parse(body, length, false).error();
}
}
