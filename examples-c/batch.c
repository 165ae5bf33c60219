/* 10,000 selectors in a set, matched by a batch call on four threads and by threads of our own. */
#include <pthread.h>

#include "example.h"

enum { ACCOUNTS = 10000, MESSAGES = 1000, THREADS = 4 };

static trommel_set *set;
static trommel_message *messages[MESSAGES];
static char bodies[MESSAGES][80]; /* The messages borrow these. */

/* Each account wants an alert for its own payments above its own limit. */
static void add_alerts(void)
{
    static char storage[ACCOUNTS][80];
    static trommel_text texts[ACCOUNTS];
    for (int account = 0; account < ACCOUNTS; account++) {
        sprintf(storage[account], "account = %d AND Body.Payment.Amount > %d", account,
                account % 7 * 100);
        texts[account] = trommel_str(storage[account]);
    }
    MUST(trommel_set_new(NULL, &set, &error));
    MUST(trommel_set_add_all(set, texts, ACCOUNTS, NULL, NULL, NULL, &error));
}

static void make_payments(void)
{
    for (int i = 0; i < MESSAGES; i++) {
        sprintf(bodies[i], "<Payment><Amount>%d%c50</Amount></Payment>", i, i == 500 ? ',' : '.');
        MUST(trommel_message_new(&messages[i], &error));
        MUST(trommel_message_set_integer(messages[i], trommel_str("account"), i * 10, &error));
        MUST(trommel_message_set_body(messages[i], bodies[i], strlen(bodies[i]), &error));
    }
}

static void match_as_a_batch(void)
{
    const trommel_matches *results[MESSAGES];
    trommel_scratch *scratch;
    size_t alerts = 0;
    MUST(trommel_scratch_new(&scratch, &error));
    MUST(trommel_set_match_batch(set, messages, MESSAGES, THREADS, scratch, results, &error));
    for (int i = 0; i < MESSAGES; i++) {
        MUST(trommel_matches_status(results[i], &error));
        alerts += trommel_matches_count(results[i]);
        for (size_t f = 0; f < trommel_matches_failure_count(results[i]); f++) {
            trommel_error *cause;
            const trommel_match *alert = trommel_matches_failure(results[i], f, &cause);
            printf("payment %d, account %d", i, (int)alert->user_data);
            report(" is undecided:", cause);
        }
    }
    printf("one batch: %zu alerts\n", alerts);
    trommel_scratch_free(scratch);
}

struct share {
    pthread_t thread;
    int first;
    size_t alerts;
};

/* The set is shared. The scratch is this thread's own. */
static void *match_a_share(void *argument)
{
    struct share *share = argument;
    const trommel_matches *matches;
    trommel_scratch *scratch;
    MUST(trommel_scratch_new(&scratch, &error));
    for (int i = share->first; i < MESSAGES; i += THREADS) {
        MUST(trommel_set_match(set, messages[i], scratch, &matches, &error));
        share->alerts += trommel_matches_count(matches);
    }
    trommel_scratch_free(scratch);
    return NULL;
}

int main(void)
{
    struct share shares[THREADS];
    size_t alerts = 0;
    add_alerts();
    make_payments();
    printf("%d payments against %zu selectors\n", MESSAGES, trommel_set_count(set));
    match_as_a_batch();

    for (int t = 0; t < THREADS; t++) {
        shares[t] = (struct share){.first = t};
        if (pthread_create(&shares[t].thread, NULL, match_a_share, &shares[t]) != 0)
            return 1;
    }
    for (int t = 0; t < THREADS; t++) {
        pthread_join(shares[t].thread, NULL);
        alerts += shares[t].alerts;
    }
    printf("own threads: %zu alerts\n", alerts);

    for (int i = 0; i < MESSAGES; i++)
        trommel_message_free(messages[i]);
    trommel_set_free(set);
}
