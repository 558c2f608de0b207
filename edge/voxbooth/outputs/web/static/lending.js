// Lends this device's microphone to the booth, over a WebSocket. outputs/web/microphone.py is the other end.
// On a tablet and in the demo the socket carries samples only. From a personal link it also carries the views and touches.
import { causeOf, openMicrophone, soundCheck } from "./microphone.js";

const RECONNECT_MS = 1000;
const SILENCE_MS = 5000;
const MOST_UNSENT_BYTES = 1_000_000;
const [EXPIRED, BUSY, OVER, DONE] = [4001, 4002, 4003, 4004];

const says = (screen, name, text = `${name}_text`, next = null) => ({ screen, title: `${name}_title`, text, next });

/**
 * `show` is given a screen of this page's own, or null when the booth's view may be seen.
 * `link` is the secret of a personal link. `language` is then the browser's, and `receive` is given the booth's views.
 */
export function lend(show, { link, language, receive }) {
  const page = crypto.getRandomValues(new Uint32Array(4)).join("-");
  let socket, microphone, check, watchdog;
  let [isChecked, isLending, isWanted, isFinal] = [!link && Boolean(sessionStorage.checked), false, !link, false];

  const send = (message) => socket?.readyState === WebSocket.OPEN && socket.send(message.type ? JSON.stringify(message) : message);
  const offer = (wording, label = "use_microphone", act = open) => show({ wording, own: [{ id: "use-microphone", label, act }] });
  const invite = () => offer(says("microphone", "microphone", link || !navigator.maxTouchPoints ? "microphone_text" : "tablet_text", "microphone_next"));

  function connect() {
    const own = socket = new WebSocket(`${location.origin.replace("http", "ws")}${link ? "/check/socket" : "/visit/microphone"}`);
    own.onopen = () => {
      if (link) send({ type: "hello", link, page, language });
      if (isLending) send({ type: "opened", ...microphone.description });
    };
    own.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(reconnect, SILENCE_MS);
      const view = JSON.parse(data);
      // Sound is sent only while a step asks for some. The visit's clock stands still meanwhile.
      const wasWanted = isWanted;
      isWanted = Boolean(view.is_open) && view.level !== undefined;
      if (isLending && isWanted && !wasWanted) send({ type: "opened", ...microphone.description });
      if (view.id) finish(null);
      receive(view);
    };
    own.onclose = ({ code }) => {
      clearTimeout(watchdog);
      if (code === DONE || isFinal) return;
      if (code === EXPIRED) return finish({ wording: says("ended", "expired") });
      if (link && (code === BUSY || code === OVER)) {
        return finish({ wording: says("ended", code === BUSY ? "busy" : "over"), own: [{ id: "again", label: "again", act: () => location.reload() }] });
      }
      if (code === OVER) return pause();  // Another page has become the booth's microphone.
      reconnect();
    };
  }

  function hangUp() {
    if (!socket) return;
    socket.onclose = socket.onmessage = null;
    socket.close();
    socket = null;
  }

  function reconnect() {
    if (isFinal) return;
    hangUp();
    receive?.(null);
    setTimeout(() => socket || !(link || isLending) || connect(), RECONNECT_MS);
  }

  function stop() {
    microphone?.close();
    if (isLending) link ? send({ type: "closed" }) : hangUp();
    [microphone, check, isLending] = [null, null, false];
  }

  function finish(screen) {
    isFinal = true;
    stop();
    show(screen);
  }

  function pause() {
    if (isFinal || !microphone) return;
    stop();
    offer(says("microphone", "paused"));
  }

  function begin() {
    [check, isChecked, isLending] = [null, true, true];
    if (!link) sessionStorage.checked = "yes";
    link ? send({ type: "opened", ...microphone.description }) : connect();
    show(null);
  }

  function checkSound() {
    check = soundCheck();
    hearCheck();
  }

  function hearCheck(block) {
    const { done, value } = check.next(block);
    if (!done) return show({ wording: says("check", value.phase), level: value.level });
    const problem = microphone.description.processing.length ? "processed" : value;
    if (!problem) return begin();
    check = null;
    // Each take is judged again, so somebody whose voice is too weak for this check can go on.
    const own = [{ id: "again", label: "again", act: () => { stop(); open(); } }, { id: "go-on", label: "continue", act: begin }];
    show({ wording: says("check", "check", `check_${problem}`), own });
  }

  function hear(block) {
    if (check) return hearCheck(block);
    if (socket?.bufferedAmount > MOST_UNSENT_BYTES) return reconnect();
    if (isLending && isWanted) send(block);
  }

  async function open() {
    try {
      const opened = await openMicrophone(hear, pause);
      if (isFinal || microphone) return opened.close();
      microphone = opened;
    } catch (error) {
      return isFinal || offer(says("blocked", "blocked", `blocked_${causeOf(error)}`), "again");
    }
    navigator.wakeLock?.request("screen").catch(() => {});  // Without it the screen may lock, which is handled.
    isChecked ? begin() : checkSound();
  }

  document.addEventListener("visibilitychange", () => document.hidden && pause());
  if (link) connect();
  return {
    invite,
    open,
    close() {
      stop();
      show(null);
    },
    tell: (action, serial) => send({ type: "touched", action, serial }),
  };
}
