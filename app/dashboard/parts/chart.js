import { useLayoutEffect, useRef } from "../vendor/preact-hooks.js";

/** A uPlot chart that fills its element's width. Returns refs to the element and the chart. */
export function useChart(build, inputs) {
  const element = useRef();
  const chart = useRef();
  useLayoutEffect(() => {
    const [options, data] = build();
    const width = () => element.current?.clientWidth || 100;
    const plot = (chart.current = new uPlot({ width: width(), legend: { show: false }, ...options }, data, element.current));
    const fit = () => plot.width !== width() && plot.setSize({ width: width(), height: options.height });
    const watcher = new ResizeObserver(() => requestAnimationFrame(fit));
    watcher.observe(element.current);
    return () => {
      watcher.disconnect();
      plot.destroy();
    };
  }, inputs);
  return [element, chart];
}
