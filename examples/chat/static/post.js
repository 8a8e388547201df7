function storedUserId() {
  try {
    return (localStorage.legatoUser ??= crypto.randomUUID());
  } catch {
    // The browser blocks site storage.
    return crypto.randomUUID();
  }
}

const userId = storedUserId();

export function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return fetch(path, { method: "POST", headers, body: JSON.stringify({ user_id: userId, ...body }), signal });
}
