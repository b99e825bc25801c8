# usage: bakery.rb MILLISECONDS SCENE...
# Plays the scenes in turn until that much CPU time has passed. With 0, until it is killed.
# "fork" first leaves the work to a child, and "threads" starts two that last throughout.
require "stringio"
require "zlib"

module Bakery
  module Kneading
    def knead(count)
      seed = 1
      seed = (seed * 31 + count) & 0xffffff while (count -= 1) > 0 # line of knead
      seed
    end
  end

  class Oven
    include Kneading

    def self.light(oven)
      oven.knead(10_000) # line of light
    end

    def heavy
      [1].each { knead(30_000) }
    end

    define_method(:glaze) { knead(10_000) }

    def match(text)
      text =~ /r/
      [1].each { [2].each { knead(10_000) } }
    end

    def a_method_whose_name_is_too_long_to_lie_within_a_slot_of_forty_bytes
      knead(10_000)
    end
  end

  # Each calls only its own, and briefly, so a frame from another instant has the wrong caller.
  module Brief
    def self.rye_leaf(number) = number.to_s
    def self.oat_leaf(number, factor) = number.fdiv(factor)
    def self.rye_inner(number) = rye_leaf(number) && rye_leaf(number)
    def self.oat_inner(number) = [number].each { |each| oat_leaf(each, 3) }
    def self.rye(number) = rye_inner(number)
    def self.oat(number) = oat_inner(number)
  end
end

OVEN = Bakery::Oven.new
LINES = "rye\n" * 4
FLOUR = Random.new(1).bytes(1 << 16)
USED = Hash.new(0.0)

# It is timed, since the speed of one loop can differ by a third with the depth of its caller.
def split
  start = cpu_seconds
  OVEN.heavy
  middle = cpu_seconds
  Bakery::Oven.light(OVEN)
  USED[:light] += cpu_seconds - middle
  USED[:heavy] += middle - start
end

def forms
  OVEN.glaze
  OVEN.match("rye")
  OVEN.a_method_whose_name_is_too_long_to_lie_within_a_slot_of_forty_bytes
  eval("OVEN.knead(10_000)", binding, "recipe")
end

def brief
  count = 0
  while (count += 1) < 1000
    Bakery::Brief.rye(count)
    Bakery::Brief.oat(count)
  end
end

def extension
  StringIO.new(LINES).each_line { OVEN.knead(2500) }
end

# The extension calls another method in C.
def callback
  StringIO.new.write(7**5000)
end

def bake_rye = $recipe.new.bake
def bake_oat = $recipe.new.bake

# Each recipe is likely to get the memory of an earlier one.
def reload
  grain = %w[rye oat].sample
  file = "./#{grain}_recipe.rb"
  File.write(file, "$recipe = Class.new { def bake = OVEN.knead(5000) }") unless File.exist?(file)
  load file
  send("bake_#{grain}")
  GC.start if rand(50).zero?
end

def garbage
  GC.start
end

def in_first_fiber = OVEN.knead(2000)
def in_second_fiber = OVEN.knead(2000)

def fibers
  $fibers ||= [Fiber.new { loop { Fiber.yield(in_first_fiber) } },
               Fiber.new { loop { Fiber.yield(in_second_fiber) } }]
  $fibers.each(&:resume)
end

def descend(depth)
  depth.zero? ? OVEN.knead(100_000) : [1].each { descend(depth - 1) }
end

def deep = descend(300)

def nap = sleep(0.02)
def doze = IO.select(nil, nil, nil, 0.01)

# Zlib releases the GVL.
def compress = loop { Zlib::Deflate.deflate(FLOUR) }
def rest = sleep

def start_threads
  Thread.new { compress }.name = "the thread that compresses"
  Thread.new { rest }.name = "the thread that rests"
end

def cpu_seconds = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def main(seconds, scenes)
  return Process.wait if scenes.delete(:fork) && fork

  start_threads if scenes.delete(:threads)
  $stdout.puts "ready"
  $stdout.flush
  stop = cpu_seconds + seconds
  scenes.each { |scene| send(scene) } while seconds.zero? || cpu_seconds < stop
  $stdout.syswrite "heavy #{100 * USED[:heavy] / USED.values.sum}\n" unless USED.empty?
  exit!(0) # Zlib would raise an error in a thread that is told to end
end

main(ARGV.shift.to_i / 1000.0, ARGV.map(&:to_sym))
