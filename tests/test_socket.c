/* A runtime's socket, as a well-behaved peer uses it: finding it, an operator's actions, and its life. */
#include "support/rig.h"

#include <stdlib.h>
#include <unistd.h>

static struct tct_error error;

TEST(a_peer_describes_faults_rearms_and_stops)
{
    struct tct_runtime *runtime = open_real("rearm: operator\ncycles: [{name: servo, rate: 100Hz}]");
    assert_ok(tct_start(runtime, NULL));
    struct tct_peer *peer;
    assert_ok(tct_peer_open("test", 0, &peer, &error));
    assert_ok(tct_peer_fault(peer, "smoke", &error));
    char *text;
    assert_ok(tct_peer_describe(peer, &text, &error));
    assert_has(text, "smoke");
    free(text);
    assert_ok(tct_peer_rearm(peer, &error));
    assert_status(tct_fault_read(runtime, NULL), TCT_EMPTY);
    assert_ok(tct_peer_stop(peer, &error));
    assert_ok(tct_wait(runtime, -1, NULL));
    tct_close(runtime);
    assert_status(tct_peer_stop(peer, &error), TCT_NOT_FOUND);
    tct_peer_close(peer);
}
