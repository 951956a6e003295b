// Runs a program COUNT times, one after the other, with nothing between but fork, exec and wait.
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: forks COUNT PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  std::array<char*, 1> no_variables{};
  for (int left = std::stoi(argv[1]); left > 0; --left) {
    const pid_t child = fork();
    if (child == 0) {
      execve(argv[2], argv + 2, no_variables.data());
      _exit(1);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) return 1;
  }
  return 0;
}
