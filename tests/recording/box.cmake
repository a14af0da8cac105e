# The black box, and replay.
tactus_test(black_box tactus_objects recordings.c)
tactus_test(kept_faults tactus_objects recordings.c)
tactus_test(replay tactus_objects recordings.c)
tactus_test(replay_runs tactus_objects recordings.c mixed_robot.c)
