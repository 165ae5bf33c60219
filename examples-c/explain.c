/* Why does a filter miss an ISO 20022 payment? Check it, explain it, and mend it. */
#include "example.h"

static trommel_message *sample;

static void check(const trommel_selector *selector)
{
    trommel_warnings *warnings;
    MUST(trommel_selector_check(selector, sample, &warnings, &error));
    for (size_t i = 0; i < trommel_warnings_count(warnings); i++)
        puts(trommel_error_rendered(trommel_warnings_get(warnings, i)));
    trommel_warnings_free(warnings);
}

static void explain(const trommel_selector *selector, trommel_format format)
{
    char *text;
    MUST(trommel_selector_explain(selector, sample, format, &text, &error));
    puts(text);
    trommel_string_free(text);
}

int main(void)
{
    const char *filter = "Body.Document.CstmrCdtTrfInitn.GrpHdr.CtrlSum > 10000";
    trommel_selector *selector;
    trommel_reader *reader;
    trommel_error *mistake;
    MUST(trommel_message_new(&sample, &error));
    MUST(trommel_reader_open(DATA "credit-transfer.xml", &reader, &error));
    MUST(trommel_reader_next(reader, sample, &error));
    trommel_reader_free(reader);

    puts("-- A syntax error");
    if (trommel_selector_compile(trommel_str("currency == 'EUR'"), NULL, &selector, &mistake))
        puts(trommel_error_rendered(mistake));
    trommel_error_free(mistake);

    puts("-- A filter that ignores the namespace");
    MUST(trommel_selector_compile(trommel_str(filter), NULL, &selector, &error));
    check(selector);
    explain(selector, TROMMEL_FORMAT_TEXT);
    trommel_selector_free(selector);

    puts("-- The same filter, in any namespace");
    trommel_compile_options options = TROMMEL_INIT(trommel_compile_options);
    options.flags = TROMMEL_COMPILE_ANY_NAMESPACE;
    MUST(trommel_selector_compile(trommel_str(filter), &options, &selector, &error));
    explain(selector, TROMMEL_FORMAT_JSON);
    trommel_selector_free(selector);
    trommel_message_free(sample);
}
