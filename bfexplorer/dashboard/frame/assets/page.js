// The browser's half of the frame: the address, the theme, the connection, and what Bokeh's widgets lack.
const bfexplorer = (() => {
  const root = document.documentElement, byId = id => document.getElementById(id)
  const later = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds))

  // The theme

  const askedTheme = new URLSearchParams(location.search).get("theme")
  let themeInAddress = ["dark", "light"].includes(askedTheme)
  if (themeInAddress) localStorage.setItem("theme", askedTheme)
  root.dataset.theme = localStorage.getItem("theme")
    || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")

  function switchTheme() {
    root.dataset.theme = root.dataset.theme == "dark" ? "light" : "dark"
    localStorage.setItem("theme", root.dataset.theme)
    if (shownQuery) address(shownQuery, shownSteps)
    for (const view of Bokeh.index.all_views()) view.request_repaint?.()
  }

  // The address. Everything on a page follows from it, so Back and Forward only have to load it.

  let shownQuery = "", shownSteps = 0, leaving = false

  function address(query, steps) {
    const url = `?${query}${themeInAddress ? `&theme=${root.dataset.theme}` : ""}`
    history[steps > shownSteps ? "pushState" : "replaceState"](null, "", url)
    shownQuery = query, shownSteps = steps
  }

  function go(query) {
    location.assign(`?${query}`)
  }

  function startAfresh(query, cookie) {
    document.cookie = `${cookie}=; max-age=0`
    location.replace(`?${query}`)
  }

  addEventListener("popstate", () => location.reload())
  addEventListener("pageshow", event => event.persisted && location.reload())
  addEventListener("pagehide", () => leaving = true)

  // The connection. A lost one cannot be taken up where it stopped, but a reload loses nothing.

  const QUIET_MS = 3000, SILENT_MS = 8000

  function warn(text, dead = false) {
    byId("connection").textContent = text
    root.classList.toggle("dead", dead)
    for (const part of document.querySelectorAll("aside, main")) part.inert = dead
  }

  async function reloadWhenReachable() {
    warn("The connection to the server is lost. Reconnecting… What had finished is kept.", true)
    const probe = document.querySelector("script[src*='bokeh']").src
    const options = () => ({method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(5000)})
    do await later(1000)
    while (!await fetch(probe, options()).then(reply => reply.ok, () => false))
    if (!leaving) location.reload()
  }

  function watch(socket) {
    let heardAt = null, askedAt = null
    socket.addEventListener("message", () => {
      heardAt = performance.now(), askedAt = null
      if (byId("connection").textContent && navigator.onLine) warn("")
    })
    // Wi-Fi that drops closes no socket, so ask something that Bokeh's server answers by itself.
    const pulse = setInterval(() => {
      const now = performance.now()
      if (askedAt !== null && now - askedAt > SILENT_MS - QUIET_MS) {
        warn("The server is not answering. Waiting for it… What had finished is kept.")
      } else if (askedAt === null && heardAt !== null && now - heardAt > QUIET_MS) {
        askedAt = now
        for (const part of [{msgid: "pulse", msgtype: "SERVER-INFO-REQ"}, {}, {}]) socket.send(JSON.stringify(part))
      }
    }, 1000)
    socket.addEventListener("close", () => {
      clearInterval(pulse)
      if (heardAt !== null) reloadWhenReachable()
      else warn("The server refused this page's live connection. Reload to try again. If that fails, "
        + `whoever runs it must allow the origin ${location.host}.`, true)
    })
    addEventListener("offline", () => warn("This device is offline. What had finished is kept."))
  }

  window.WebSocket = class extends WebSocket {
    constructor(...parts) {
      super(...parts)
      watch(this)
    }
  }

  // Help, for a pointer, a finger and the Tab key alike

  function showHelp(mark) {
    const help = byId("help"), box = mark.getBoundingClientRect()
    help.textContent = mark.dataset.help
    const left = Math.max(8, Math.min(box.left, innerWidth - help.offsetWidth - 8))
    const below = box.bottom + help.offsetHeight + 12 < innerHeight
    help.style.translate = `${left}px ${below ? box.bottom + 6 : box.top - help.offsetHeight - 6}px`
  }

  const hideHelp = () => byId("help").textContent = ""
  addEventListener("keydown", event => event.key == "Escape" && hideHelp())
  addEventListener("pointerdown", hideHelp, true)

  function explain(mark) {
    mark.dataset.help = mark.title
    mark.removeAttribute("title")
    mark.tabIndex = 0
    mark.setAttribute("aria-description", mark.dataset.help)
    if (!mark.textContent) mark.role = "note", mark.ariaLabel = "Help"
    for (const name of ["focus", "mouseenter"]) mark.addEventListener(name, () => showHelp(mark))
    for (const name of ["blur", "mouseleave"]) mark.addEventListener(name, hideHelp)
    mark.addEventListener("click", event => (event.preventDefault(), showHelp(mark)))
  }

  // A legend goes below its plot, in columns, where it would squeeze the plot or outgrow it.

  const ROW = 23, heights = new WeakMap()

  function fitLegend(element) {
    const plot = [...Bokeh.index.all_views()].find(view => view.el === element)?.model
    const legend = plot && [...plot.right, ...plot.below].find(each => each.type == "Legend")
    const width = element.clientWidth
    if (!legend || !width) return
    if (!heights.has(plot)) {
      heights.set(plot, plot.height)
      // HoloViews puts the legend back whenever it updates the data.
      for (const property of [plot.properties.right, legend.properties.items])
        property.change.connect(() => setTimeout(() => fitLegend(element)))
    }
    const height = heights.get(plot), count = legend.items.length
    const widest = 40 + 7.5 * Math.max(0, ...legend.items.map(item => String(item.label?.value ?? "").length))
    const beside = width - widest > 440 && count * ROW < height - 50
    const columns = beside ? 0 : Math.max(1, Math.min(count, Math.floor((width - 60) / widest)))
    const fitting = height + (beside ? 0 : ROW * Math.ceil(count / columns))
    if (plot.right.includes(legend) == beside && plot.height == fitting) return
    const others = side => plot[side].filter(each => each !== legend), quietly = {sync: false}
    legend.setv({ncols: columns || 1, location: "top_left", margin: 0, padding: 4}, quietly)
    plot.setv({
      right: beside ? [...others("right"), legend] : others("right"),
      below: beside ? others("below") : [...others("below"), legend],
      height: fitting,
    }, quietly)
  }

  const plots = new ResizeObserver(entries => setTimeout(() => entries.forEach(each => fitLegend(each.target))))

  // Each Bokeh component draws inside a shadow root of its own.

  function improve(shadow) {
    const label = shadow.querySelector("label[for], .bk-label, .bk-slider-title, input[type=checkbox] + div")
    const controls = "input#input, select, .noUi-handle, :host > input[type=checkbox]"
    for (const control of label ? shadow.querySelectorAll(controls) : [])
      control.ariaLabel = label.textContent.replace(/:\s*$/, "")
    shadow.querySelectorAll("abbr[title], .bk-description[title]").forEach(explain)
    for (const link of shadow.querySelectorAll("button > a"))  // a download, which only a pointer could press
      link.parentNode.onclick = event => { if (event.target === link.parentNode) link.click() }
    if (shadow.host.classList.contains("bk-Figure")) plots.observe(shadow.host)
  }

  const changes = new MutationObserver(records => {
    for (const shadow of new Set(records.map(each => each.target.getRootNode()))) if (shadow.host) improve(shadow)
  })
  const attachShadow = Element.prototype.attachShadow
  Element.prototype.attachShadow = function (options) {
    const shadow = attachShadow.call(this, options)
    changes.observe(shadow, {childList: true, subtree: true})
    return shadow
  }

  function switchSettings(button) {
    button.ariaExpanded = root.classList.toggle("settings-open")
  }

  return {address, go, startAfresh, switchSettings, switchTheme}
})()
