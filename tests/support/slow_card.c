/* Preloaded, this makes any ALSA device start as slowly as Raspberry Pi's Codec Zero, and writes
   the frames of its period, which is how much it delivers at a time, to the file PERIOD_FILE. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int snd_pcm_start(void *pcm) {
    void *alsa = dlopen("libasound.so.2", RTLD_NOW);
    int (*start)(void *) = dlsym(alsa, "snd_pcm_start");
    int (*get_params)(void *, unsigned long *, unsigned long *) = dlsym(alsa, "snd_pcm_get_params");
    unsigned long buffer, period;
    get_params(pcm, &buffer, &period);
    FILE *file = fopen(getenv("PERIOD_FILE"), "w");
    fprintf(file, "%lu", period);
    fclose(file);
    usleep(1200000);
    return start(pcm);
}
