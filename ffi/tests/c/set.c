/* A set of selectors: adding, removing, failures and batches. */
#include "check.h"

static trommel_scratch *scratch;

static void adding_and_removing(void)
{
    trommel_text texts[] = {S("qty > 3"), S("qty > 30"), S("qty = 5"), S("qty >")};
    trommel_message *message = new_message("{\"properties\":{\"qty\":5}}");
    const trommel_matches *matches;
    trommel_set *set;
    uint64_t ids[3], again;
    OK(trommel_set_new(NULL, &set, &error));
    CHECK(trommel_set_add_all(set, texts, 4, NULL, NULL, NULL, &error) == TROMMEL_SELECTOR_ERROR);
    CHECK(trommel_error_index(error) == 3 && trommel_set_count(set) == 0);
    trommel_error_free(error);
    OK(trommel_set_add_all(set, texts, 3, NULL, NULL, ids, &error));

    OK(trommel_set_remove(set, ids[0], &error));
    FAILS(trommel_set_remove(set, ids[0], &error), TROMMEL_NOT_FOUND, 0, "");
    FAILS(trommel_set_remove(set, 0, &error), TROMMEL_NOT_FOUND, 0, "");
    OK(trommel_set_add(set, texts[0], NULL, UINT64_MAX, &again, &error));
    CHECK(again > ids[2] && trommel_set_count(set) == 3);

    OK(trommel_set_match(set, message, scratch, &matches, &error));
    trommel_set_free(set);
    trommel_message_free(message);
    const trommel_match *found = trommel_matches_array(matches);
    CHECK(trommel_matches_count(matches) == 2);
    CHECK(found[0].id == ids[2] && found[0].user_data == 2);
    CHECK(found[1].id == again && found[1].user_data == UINT64_MAX);
}

static void bad_messages_in_a_batch(void)
{
    trommel_message *messages[] = {
        new_message("{\"body\":\"<a>9</a>\"}"), new_message("{\"body\":\"<a>12,5</a>\"}"),
        new_message("{\"body\":\"<a>9\"}"), new_message("{\"body\":\"<a>far too long for the limit</a>\"}")};
    const trommel_matches *results[COUNT(messages)];
    trommel_text texts[] = {S("Body.a > 5"), S("missing IS NULL")};
    uint64_t user_data[] = {10, 20};
    trommel_settings settings = TROMMEL_INIT(trommel_settings);
    trommel_set *set;
    settings.message_bytes = 20;
    OK(trommel_set_new(&settings, &set, &error));
    OK(trommel_set_add_all(set, texts, 2, NULL, user_data, NULL, &error));

    for (uint32_t threads = 1; threads <= 2; threads++) {
        OK(trommel_set_match_batch(set, messages, COUNT(messages), threads, scratch, results, &error));
        CHECK(trommel_matches_count(results[0]) == 2 && trommel_matches_failure(results[0], 0, NULL) == NULL);
        for (size_t i = 1; i <= 2; i++) {
            OK(trommel_matches_status(results[i], &error));
            CHECK(trommel_matches_count(results[i]) == 1 && trommel_matches_array(results[i])->user_data == 20);
            CHECK(trommel_matches_failure_count(results[i]) == 1);
            CHECK(trommel_matches_failure(results[i], 0, &error)->user_data == 10);
            CHECK(trommel_error_reason(error) == (i == 1 ? 2551 : 2554));
            trommel_error_free(error);
        }
        FAILS(trommel_matches_status(results[3], &error), TROMMEL_CONTENT_ERROR, 2031, "message_bytes");
    }
    FAILS(trommel_set_match(set, messages[3], scratch, results, &error), TROMMEL_CONTENT_ERROR, 2031, "");

    for (size_t i = 0; i < COUNT(messages); i++) {
        trommel_message_free(messages[i]);
        messages[i] = NULL;
    }
    FAILS(trommel_set_match_batch(set, messages, 2, 1, scratch, results, &error),
          TROMMEL_INVALID_ARGUMENT, 0, "`messages[0]`");
    CHECK(results[0] == NULL && results[1] == NULL);
    trommel_set_free(set);
}

int main(void)
{
    scratch = new_scratch();
    adding_and_removing();
    bad_messages_in_a_batch();
    trommel_scratch_free(scratch);
    puts("ok");
}
