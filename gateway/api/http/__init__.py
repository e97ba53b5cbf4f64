"""What all routes share: requests, responses, CORS and the API's description."""
