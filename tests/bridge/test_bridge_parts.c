/* The parts of the bridge that need no network. */
#include "bridge/sender.h"
#include "bridge/statuses.h"
#include "bridge/topic.h"
#include "fields.h"
#include "support/harness.h"

/* These are the hashes that rosbags computes for ROS 2 Jazzy. */
static const struct {
    const char *type;
    int64_t bound;
    const char *hash;
} hashes[] = {
    {"builtin_interfaces/msg/Time", 0, "RIHS01_b106235e25a4c5ed35098aa0a61a3ee9c9b18d197f398b0e4206cea9acf9c197"},
    {"geometry_msgs/msg/Point", 0, "RIHS01_6963084842a9b04494d6b2941d11444708d892da2f4b09843b9c43f42a7f6881"},
    {"sensor_msgs/msg/Imu", 0, "RIHS01_7d9a00ff131080897a5ec7e26e315954b8eae3353c3f995c55faf71574000b5b"},
    {"sensor_msgs/msg/JointState", 12, "RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e"},
    {"diagnostic_msgs/msg/DiagnosticArray", 3,
     "RIHS01_5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e"},
    {"std_msgs/msg/Empty", 0, "RIHS01_20b625256f32d5dbc0d04fee44f43c41e51c70d3502f84b4a08e7a9c26a96312"},
    {"string<=5", 0, "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18"},
};

TEST_EACH(a_type_has_ros_s_hash_whatever_its_bounds, LENGTH(hashes))
{
    struct tct_type *type;
    struct topic topic;
    const struct tct_bound_config bound = {"*", hashes[_i].bound};
    assert_ok(tct_type_resolve(NULL, hashes[_i].type, &bound, hashes[_i].bound > 0, &type, NULL));
    ck_assert(topic_init(&topic, "/a", (struct topic_qos){0}, type, "walker", &(struct tct_error){0}));
    ck_assert_str_eq(topic.hash, hashes[_i].hash);
    topic_free(&topic);
    tct_type_free(type);
}

TEST(only_a_gap_in_the_numbers_is_a_loss)
{
    static const uint64_t steps[][2] = {{500, 0}, {501, 0}, {505, 3}, {2, 0}, {0, 0}, {9, 0}, {UINT64_MAX, UINT32_MAX}};
    struct sender sender = {0};
    for (int i = 0; i < LENGTH(steps); i++)
        ck_assert_uint_eq(sender_count_missing(&sender, steps[i][0]), steps[i][1]);
}

static const int64_t THEIR_CLOCK_NS = 1800000000 * TCT_S;

/* Messages come at 100 Hz from `from_ns` until `until_ns`, and take `late_ns` longer than usual. Returns the last
 * delay. */
static int64_t hear(struct sender *sender, int64_t from_ns, int64_t until_ns, int64_t late_ns, int64_t drift_ppm)
{
    int64_t delay_ns = -1;
    for (int64_t now_ns = from_ns; now_ns < until_ns; now_ns += 10 * TCT_MS)
        delay_ns = sender_measure_delay(sender, THEIR_CLOCK_NS + now_ns + now_ns / 1000000 * drift_ppm - late_ns,
                                        now_ns, THEIR_CLOCK_NS + now_ns);
    return delay_ns;
}

TEST_EACH(clocks_that_differ_and_drift_make_no_delay, 2)
{
    ck_assert_int_eq(hear(&(struct sender){0}, TCT_S, 3600 * TCT_S, 0, _i ? 400 : -400), 0);
}

TEST(a_message_that_was_held_up_is_that_old_even_after_a_long_silence)
{
    struct sender sender = {0};
    hear(&sender, TCT_S, 15 * TCT_S, 0, 0);
    ck_assert_double_eq_tol(hear(&sender, 75 * TCT_S, 76 * TCT_S, 60 * TCT_S, 0), 60 * TCT_S, 40 * TCT_MS);
    ck_assert_int_eq(hear(&sender, 76 * TCT_S, 77 * TCT_S, 0, 0), 0);
}

TEST(a_new_sender_s_backlog_is_old_and_a_clock_that_is_behind_is_soon_allowed_for)
{
    struct sender sender = {0};
    ck_assert_int_eq(hear(&sender, 60 * TCT_S, 60 * TCT_S + 50 * TCT_MS, 3 * TCT_S, 0), 3 * TCT_S);
    ck_assert_int_eq(hear(&sender, 60 * TCT_S + 50 * TCT_MS, 61 * TCT_S, 3 * TCT_S, 0), 0);
}

TEST(a_step_of_the_sender_s_clock_is_forgotten)
{
    struct sender sender = {0};
    hear(&sender, TCT_S, 15 * TCT_S, 0, 0);
    ck_assert_int_eq(hear(&sender, 15 * TCT_S, 16 * TCT_S, -3600 * TCT_S, 0), 0);
    ck_assert_int_eq(hear(&sender, 16 * TCT_S, 17 * TCT_S, 0, 0), 17 * TCT_S - 10 * TCT_MS); /* as old as can be */
    ck_assert_int_eq(hear(&sender, 17 * TCT_S, 37 * TCT_S, 0, 0), 0);
    ck_assert_int_eq(sender_measure_delay(&sender, INT64_MIN, 38 * TCT_S, 0), 0);
    ck_assert_int_eq(sender_measure_delay(&sender, INT64_MAX, 38 * TCT_S, 0), 0);
}

TEST(a_cycle_has_a_warning_only_while_its_mishaps_rise)
{
    const char *format = "{ss sb s[{ss si si s{s{si}}}]}";
    json_t *reports[2];
    for (int i = 0; i < 2; i++)
        reports[i] = json_pack(format, "state", "running", "realtime", true, "cycles", "name", "servo", "ticks", i,
                               "overruns", 3, "queue", "dropped", "full", i);
    json_t *rising = statuses_of("walker", reports[1], reports[0]);
    json_t *steady = statuses_of("walker", reports[1], reports[1]);
    ck_assert_int_eq(number_at(json_array_get(rising, 0), "level"), 0);
    ck_assert_int_eq(number_at(json_array_get(rising, 1), "level"), 1);
    ck_assert_str_eq(text_at(json_array_get(rising, 1), "message"), "rising: queue.dropped.full");
    ck_assert_int_eq(number_at(json_array_get(steady, 1), "level"), 0);
    json_decref(json_pack("[oooo]", rising, steady, reports[0], reports[1]));
}
