//go:build browser

package operations

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/chromedp/chromedp/kb"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
	"github.com/weirstream/weir/test/internal/steps"
)

// illegible lists boxes that overlap, text that is drawn under 11 pixels or outside its box,
// and a page that is wider than its window.
const illegible = `() => {
	const faults = [];
	const boxes = [...document.querySelectorAll(".step")].map(e => [e, e.getBoundingClientRect()]);
	boxes.forEach(([box, a], i) => {
		for (const [other, b] of boxes.slice(0, i)) {
			if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom) faults.push(box.textContent + " overlaps " + other.textContent);
		}
		if (box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth) faults.push(box.textContent + " overflows");
		for (const part of box.querySelectorAll("span")) {
			const size = parseFloat(getComputedStyle(part).fontSize) * a.width / box.offsetWidth;
			if (size < 11) faults.push(part.textContent + " has " + size + " pixels");
		}
	});
	const {scrollWidth, clientWidth} = document.documentElement;
	if (scrollWidth > clientWidth) faults.push("the page is " + scrollWidth + " wide in a window of " + clientWidth);
	return faults;
}`

// inView says whether the middle of an element is what the user sees at that point.
const inView = `selector => {
	const element = document.querySelector(selector);
	const {x, y, width, height} = element.getBoundingClientRect();
	return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}`

func TestThePageStaysLegibleWithAHundredSteps(t *testing.T) {
	const failing = 87
	apply := func(in weir.Composer[string], n int) weir.Composer[string] {
		if n == failing {
			return weir.Apply(in, fmt.Sprintf("Rule%03d", n), rejectBad)
		}
		return weir.Apply(in, fmt.Sprintf("Rule%03d", n), decorate)
	}
	for shape, build := range map[string]func(beam.Scope, weir.Composer[string]){
		"chain": func(s beam.Scope, in weir.Composer[string]) {
			for n := range 100 {
				in = apply(in, n)
			}
			beam.ParDo(s.Scope("Last"), steps.DropAll, in.Result().Failures)
		},
		"fan": func(s beam.Scope, in weir.Composer[string]) {
			var branches []beam.PCollection
			for n := range 100 {
				branches = append(branches, apply(in, n).Result().Output)
			}
			beam.ParDo(s.Scope("Last"), steps.DropAll, beam.Flatten(s.Scope("Merge"), branches...))
		},
	} {
		t.Run(shape, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			in := j.CreateTopic("in", 1)
			build(j.S, readTexts(j, in))
			in.WriteText(0, "a", "bad")
			p := openStatusPage(j)
			defer j.Stream()()

			culprit := p.Step("Rule087")
			names := p.Texts(".step > .line > .name")
			for n := range 100 {
				if name := fmt.Sprintf("Rule%03d", n); !slices.Contains(names, name) {
					t.Errorf("no box is named %s", name)
				}
			}
			p.AwaitText(culprit+" .failed", "1 failed")
			if edges := p.Texts("#graph .edge"); len(edges) < 200 {
				t.Errorf("the graph has %d edges, want one into each step and one from it to the Flatten", len(edges))
			}
			p.RequireNone(illegible)
			p.Screenshot("-start")

			if page.Evaluate[bool](p, inView, culprit) {
				t.Fatal("the failing step is in view before the jump to it")
			}
			p.Click("#failing .link")
			p.Await("the jump to the failing step", inView, culprit)
			const scroll = `() => document.getElementById("graph").scrollTop`
			before := page.Evaluate[float64](p, scroll)
			in.WriteText(0, "bad")
			p.AwaitText(culprit+" .failed", "2 failed")
			if after := page.Evaluate[float64](p, scroll); after != before {
				t.Errorf("a refresh scrolled the graph from %v to %v", before, after)
			}
			p.Press(kb.ArrowDown)
			p.AwaitText(".step:focus .leaf", "Rule088")

			p.Press("/rule04" + kb.Enter + kb.Enter)
			p.AwaitText("#matches", `10 of \d+`)
			p.AwaitText("#detail h2", "Rule042")
			p.Await("the found step", inView, p.Step("Rule042"))

			p.Click("#zoom-fit")
			p.Await("the whole graph", `() => { const g = document.getElementById("graph"); return g.scrollHeight <= g.clientHeight && g.scrollWidth <= g.clientWidth; }`)
			p.Screenshot("-fit")
			p.Click(culprit)
			p.AwaitText("#zoom-reset", "100%")
			p.Await("the step that was picked from the overview", inView, culprit)

			p.Resize(400, 800)
			p.Prefer("dark")
			p.RequireNone(illegible)
		})
	}
}

func TestThePageDrawsNoEdgeThroughABox(t *testing.T) {
	type step struct {
		Name       string `json:"name"`
		Kind       string `json:"kind"`
		Inputs     []int  `json:"inputs"`
		SideInputs []int  `json:"side_inputs"`
	}
	p := openStatusPage(harness.NewJob(t, 1))
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		steps := make([]step, 2+random.IntN(40))
		// Inputs from among the first few steps make a wide graph, which is drawn sideways.
		reach := []int{3, len(steps)}[seed%2]
		for i := range steps {
			steps[i] = step{fmt.Sprint(i), []string{"step", "flatten"}[random.IntN(2)], []int{}, []int{}}
			for range min(i, random.IntN(3)) {
				steps[i].Inputs = append(steps[i].Inputs, random.IntN(min(i, reach)))
			}
			if i > 0 && random.IntN(8) == 0 {
				steps[i].SideInputs = []int{random.IntN(i)}
			}
		}
		p.RequireNone(`async (seed, steps) => {
			const {boxes, edges, width, height} = (await import("./assets/layout.js")).layOut(steps);
			const boxAt = ({x, y}, margin) => boxes.findIndex(b => x > b.x - margin && x < b.x + b.width + margin && y > b.y - margin && y < b.y + b.height + margin);
			const faults = boxes.flatMap((box, i) => boxAt(box, 1) === i && box.x + box.width <= width && box.y + box.height <= height ? [] : "box " + i + " is misplaced");
			for (const {from, to, path} of edges) {
				const line = document.createElementNS("http://www.w3.org/2000/svg", "path");
				line.setAttribute("d", path);
				const length = line.getTotalLength();
				if (boxAt(line.getPointAtLength(0), 1) !== from || boxAt(line.getPointAtLength(length), 6) !== to) faults.push(path + " does not join " + from + " to " + to);
				for (let along = 0; along < length; along += 20) {
					const point = line.getPointAtLength(along);
					if (boxAt(point, -1) >= 0 || point.x > width || point.y > height) faults.push(path + " strays at " + point.x + "," + point.y);
				}
			}
			return faults.map(fault => "seed " + seed + ": " + fault);
		}`, seed, steps)
	}
}
