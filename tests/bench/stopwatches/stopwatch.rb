# As stopwatch.py.
def level0
  $stdin.each_line do
    taken = 0
    start = last = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    while last - start < 100_000_000
      now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      taken += now - last if now - last >= 2000
      last = now
    end
    puts 100.0 * taken / (last - start - taken + 1)
    $stdout.flush
  end
end

40.times { |level| eval("def level#{level + 1} = level#{level}") }
Thread.new { level40 }.join # as a server would
