/* Tactus: a real-time runtime for robot control loops. This header includes all the others. */
#ifndef TACTUS_TACTUS_H
#define TACTUS_TACTUS_H

#include <tactus/analysis.h>
#include <tactus/base.h>
#include <tactus/channel.h>
#include <tactus/cycle.h>
#include <tactus/dispatch.h>
#include <tactus/events.h>
#include <tactus/executor.h>
#include <tactus/fault.h>
#include <tactus/follow.h>
#include <tactus/gpu.h>
#include <tactus/gpu_work.h>
#include <tactus/guard.h>
#include <tactus/log.h>
#include <tactus/low_latency.h>
#include <tactus/metrics.h>
#include <tactus/monitor.h>
#include <tactus/params.h>
#include <tactus/peer.h>
#include <tactus/plugin.h>
#include <tactus/pool.h>
#include <tactus/recorder.h>
#include <tactus/recording.h>
#include <tactus/replay.h>
#include <tactus/ros.h>
#include <tactus/runtime.h>
#include <tactus/sim.h>
#include <tactus/stage.h>
#include <tactus/stats.h>
#include <tactus/status.h>
#include <tactus/table.h>
#include <tactus/task.h>
#include <tactus/tick.h>
#include <tactus/timer.h>
#include <tactus/type.h>
#include <tactus/units.h>
#include <tactus/worker.h>

#endif
