/* Preloaded into an instance: its time of day is 40 days ahead while the file that CLOCK_AHEAD_FLAG names exists. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = syscall(SYS_clock_gettime, clock, time);
  const char *flag = getenv("CLOCK_AHEAD_FLAG");
  if (clock == CLOCK_REALTIME && flag && access(flag, F_OK) == 0) {
    time->tv_sec += 40 * 24 * 3600;
  }
  return result;
}
