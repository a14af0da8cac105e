/* The arm as a process of its own, on its own clock. Usage: arm_plant PORT, where the controller listens
 * on loopback. */
#include "plant.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

int main(int argc, char **argv)
{
    const struct sockaddr_in controller = {
        .sin_family = AF_INET,
        .sin_port = htons(argc == 2 ? (uint16_t)strtoul(argv[1], NULL, 10) : 0),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    if (!controller.sin_port || connect(link, (const struct sockaddr *)&controller, sizeof controller) != 0) {
        fputs("Usage: arm_plant PORT\n", stderr);
        return 2;
    }
    struct plant plant;
    if (!plant_open(&plant, link))
        return 1;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGINT, SIG_IGN); /* Ctrl-C is for the controller */
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (;;) {
        plant_step(&plant);
        next.tv_nsec += PLANT_PERIOD_NS;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
}
