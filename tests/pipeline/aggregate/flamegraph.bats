#!/usr/bin/env bats
# The flame graph, as a file and in a browser.
load ../helpers/common
load ../helpers/aggregate

HOSTILE='</title><script>alert(1)</script>]]>&amp;'

graph() {
	{
		image 0 /bin/app
		frame 0 - 10 main 1 100
		frame 1 0 20 _Z5parsePKc 1 100
		frame 2 1 30 scan 1 150
		frame 3 0 40 eval 1 100
		frame 4 3 30 scan 1 50
		frame 5 4 30 scan 1 100
		frame 6 0 50 "$HOSTILE"'\n\uffff' 1 400
	} | stream | fdo-aggregate --format flamegraph "$@"
}

@test "without scripts it is a whole picture: well-formed, to scale, and needing no other file" {
	graph --title '<b>&' -o graph.svg
	run -0 python3 - <<-'END'
		import xml.etree.ElementTree as xml
		svg = xml.parse("graph.svg").getroot()
		frames = svg.find("*[@id='frames']")
		whole = float(frames[0][1].get("width"))
		for title, rect, text in frames:
		    print(round(1000 * float(rect.get("width")) / whole), text.text)
		print(svg.find(".//*[@class='heading']").text, len(svg.findall(".//{*}script")))
	END
	same "$output" "1000 all
1000 main
400 $HOSTILE"'\x0a�
250 eval
150 scan
100 scan
250 parse(char const*)
150 scan
<b>& 1'
	run -1 grep -E 'href|src=|url\(|@import' graph.svg
}

@test "kinds of code have their own hues, and a long name is cut between characters" {
	printf -v long 'é%.0s' {1..200}
	echo '{"type":"sample","stack":[],"count":1,"event":"cpu-clock","period":1234,"frames":[
		{"symbol":"system","kernel":true}, {"symbol":"script","path":"/tmp/perf-1.map"},
		{"symbol":"'"$long"'","inlined":[{"symbol":"inner"}]}]}' | jq -c . |
		stream | fdo-aggregate --format flamegraph -o graph.svg
	hue() { sed -n "s/.*<title>$1.*hsl(\([0-9]*\),.*/\1/p" graph.svg; }
	(($(hue é) < 50 && $(hue script) > 90 && $(hue script) < $(hue inner)))
	(($(hue inner) < 190 && $(hue system) > 190))
	grep -E '>(é){100,199}&#x2026;</text>' graph.svg
	grep '1,234 nanoseconds of cpu-clock' graph.svg
}

@test "in Chromium it answers to hover, click and search, and names stay text" {
	need_plain_build
	need chromium
	graph -o graph.svg
	box() { echo "frames.find(f => f.name.startsWith('$1')).rect"; }
	share() { echo "Math.round(100 * $(box "$1").getBoundingClientRect().width /
		$(box all).getBoundingClientRect().width)"; }
	text() { echo "document.getElementById('$1').textContent"; }
	matches="document.querySelectorAll('.match').length"

	run -0 "$ROOT/tests/tools/browser.py" graph.svg \
		hover "$(box parse)" print "$(text details)" \
		hover "$(box '<')" print "$(text details)" \
		print "$(share eval)" click "$(box eval)" print "$(share eval)" \
		print "$(share scan)" print "$(share parse)" \
		click "document.getElementById('reset')" print "$(share eval)" \
		key / type '^SCAN|^sc' print "$matches" print "$(text matched)" \
		key Escape print "$matches" \
		type 'parse(' print "$(text matched)"
	same "$output" "250 instructions (25.00%)  parse(char const*)
400 instructions (40.00%)  $HOSTILE"'\x0a�
25
100
60
0
25
3
Matched 30.00%
0
Matched 25.00%'
}

@test "search counts the frames that are too narrow to draw, or else gives bounds" {
	need_plain_build
	need chromium
	# Each of 60,000 callers has 1 instruction, and 2 in a leaf; main has the other half.
	awk 'BEGIN { format = "{\"type\":\"stack\",\"id\":%d,\"parent\":%s,\"image\":0,"
		format = format "\"offset\":\"0x%x\",\"vaddr\":\"0x0\",\"symbol\":\"%s\",\"count\":%d}\n"
		printf format, 0, "null", 0, "main", 180000
		for (i = 1; i <= 60000; i++) {
			printf format, 2 * i, 0, i + 2, "caller" i, 1
			printf format, 2 * i + 1, 2 * i, i % 2 + 1, i % 2 ? "odd_leaf" : "even_leaf", 2
		} }' | cat <(image 0 /a) - | stream | fdo-aggregate --format flamegraph -o graph.svg
	matched="document.getElementById('matched').textContent"
	run -0 "$ROOT/tests/tools/browser.py" graph.svg key / type caller print "$matched" \
		key Escape type odd_leaf print "$matched" key Escape type leaf print "$matched"
	same "$output" $'Matched 50.00%\nMatched 16.67%\nMatched 16.67% to 33.33%'
}
